// Moments and durations. Only now() reads a clock.
#pragma once

#include <chrono>
#include <ctime>
#include <optional>
#include <string>

namespace berth {

using Millis = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Instant = std::chrono::sys_time<Millis>;

// A longer time limit counts as none.
constexpr std::chrono::hours kForEver{24 * 365 * 100};

Instant now();
constexpr double in_hours(Millis time) { return static_cast<double>(time.count()) / 3.6e6; }

std::tm local_calendar(Instant instant);
Instant from_local_calendar(std::tm calendar);
// strftime, in the local time zone.
std::string format_time(Instant instant, const char* pattern);
std::string format_iso_time(Instant instant);
// "2027-01-30T14:00:00.250Z".
std::string format_utc_time(Instant instant);
// "HH:MM:SS"; the hours may pass 24.
std::string format_clock(Seconds duration);
// The two largest units: "45s", "3m10s", "2h", "1d4h".
std::string format_duration(Seconds duration);

// By a clock that nobody sets and that goes on while the machine sleeps.
Millis time_since_boot();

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

// True once, when its time has come.
bool take_if_passed(std::optional<Deadline>& deadline);

void pause_for(Millis duration);

}  // namespace berth
