// The machine's clocks, and waiting by them.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/time.h"

namespace berth {

// The date and time, which may be stepped in either direction.
Instant now();

// The time since boot, by a clock that nobody sets and that goes on while the machine sleeps.
Millis time_since_boot();
// Empty where there is no /proc.
const std::string& boot_id();

// A moment on the steady clock, for waits that a change of the date must not upset.
class Deadline {
public:
    explicit Deadline(Millis from_now) : at_(std::chrono::steady_clock::now() + from_now) {}

    Millis remaining() const;
    bool passed() const { return remaining() == Millis{0}; }

private:
    std::chrono::steady_clock::time_point at_;
};

class Stopwatch {
public:
    Millis elapsed() const {
        return std::chrono::floor<Millis>(std::chrono::steady_clock::now() - start_);
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Clears the deadline and returns true, if it has passed.
bool take_if_passed(std::optional<Deadline>& deadline);

void pause_for(Millis duration);

}  // namespace berth
