// The real controller, store and agents, on a pretend clock, network and set of machines, where
// everything that can go wrong does. One seed is one history, and always the same.
#pragma once

#include <cstdint>
#include <string>

namespace berth::faults {

// Mistakes that a world can be given, to show that its checks would notice.
enum class Plant : std::uint8_t {
    none,
    reply_before_commit,
    launch_before_commit,
    start_before_claim,
    no_lease_keeping,
};

struct Verdict {
    std::string broken;  // the promise; empty if all were kept
    int jobs = 0;
    int faults = 0;
};

Verdict live_through(std::uint64_t seed, Plant plant, bool narrates);

}  // namespace berth::faults
