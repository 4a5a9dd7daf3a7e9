// A cluster of three nodes in which everything that can go wrong does. The controller's server,
// commit loop and store, the agents and the supervisors are the product's own; the clocks, disks,
// sockets and jobs are simulated. One seed is one history, and always the same.
#pragma once

#include <cstdint>
#include <string>

namespace berth::faults {

struct Verdict {
    std::string broken;  // the promise; empty if all were kept
    int jobs = 0;
    int faults = 0;
};

Verdict live_through(std::uint64_t seed, bool narrates);

}  // namespace berth::faults
