// What every part of one simulated history shares: its time and its dice.
#pragma once

#include <cstdint>
#include <cstdio>
#include <random>
#include <string>

#include "base/clock.h"
#include "base/format.h"

namespace berth::faults {

// Neither of these is a std::exception, so the product's code cannot catch them.
struct BrokenPromise {
    std::string what;
};
// The process that is running dies here.
struct Crash {};

class Simulation {
public:
    Simulation(std::uint64_t seed, bool narrates) : dice_(seed), narrates_(narrates) {
        // Some histories are nearly calm, and in others little gets done between faults.
        odds_ = 8 << below(5);
    }

    // Not a standard distribution, whose results differ between libraries.
    int below(int limit) { return static_cast<int>(dice_() % static_cast<std::uint64_t>(limit)); }
    bool one_in(int odds) { return below(odds) == 0; }
    template <class List>
    auto& any_of(List& list) {
        return *std::next(list.begin(), below(static_cast<int>(list.size())));
    }

    int next_serial() { return ++serials_; }

    Millis elapsed() const { return elapsed_; }
    void pass(Millis time) { elapsed_ += time; }

    // Whether a fault strikes now. A `rarity` of 2 makes it half as likely as most.
    bool strikes(int rarity = 1) {
        if (is_calm_ || !one_in(odds_ * rarity)) return false;
        ++faults_;
        return true;
    }
    void crash_point(int rarity = 1) {
        if (strikes(rarity)) throw Crash{};
    }
    bool is_calm() const { return is_calm_; }
    void calm_down() { is_calm_ = true; }
    int faults() const { return faults_; }

    void narrate(const std::string& event) const {
        if (narrates_)
            std::puts(formatted("{:9.3f} {}", static_cast<double>(elapsed_.count()) / 1000, event)
                          .c_str());
    }

private:
    std::mt19937_64 dice_;
    bool narrates_;
    int odds_ = 1;
    int faults_ = 0;
    int serials_ = 0;
    bool is_calm_ = false;
    Millis elapsed_{0};
};

// One machine's clocks. No two machines agree on the date or on when they booted.
class MachineClock final : public Clock {
public:
    explicit MachineClock(Simulation& simulation)
        : simulation_(simulation),
          serial_(simulation.next_serial()),
          skew_(simulation.below(60'000)),
          booted_(-simulation.below(100'000)) {}

    Instant now() const override {
        return Instant{std::chrono::days{20'000}} + simulation_.elapsed() + skew_;
    }
    Millis since_boot() const override { return simulation_.elapsed() - booted_; }
    std::string boot_id() const override { return formatted("{}-{}", serial_, boots_); }
    SteadyTime steady() const override { return SteadyTime{since_boot()}; }
    void reboot() {
        booted_ = simulation_.elapsed();
        ++boots_;
    }
    // As in a virtual machine that has been paused for so long.
    void stand_still(Millis time) {
        skew_ -= time;
        booted_ += time;
    }
    // By up to a day, in either direction.
    void step() { skew_ = Seconds{simulation_.below(2 * 86'400) - 86'400}; }

private:
    Simulation& simulation_;
    int serial_;
    Millis skew_;
    Millis booted_;
    int boots_ = 0;
};

}  // namespace berth::faults
