// Moments and durations, and how they are written. The clocks are in os/clock.h.
#pragma once

#include <chrono>
#include <ctime>
#include <string>

namespace berth {

using Millis = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Instant = std::chrono::sys_time<Millis>;

// A longer time limit counts as none.
constexpr std::chrono::hours kForEver{24 * 365 * 100};

constexpr double in_hours(Millis time) { return static_cast<double>(time.count()) / 3.6e6; }

std::tm local_calendar(Instant instant);
// The date that the local calendar shows then.
std::chrono::sys_days local_date(Instant instant);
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
// A time limit, with nothing rounded off: "3d1m", or with `in_hours`, "72h1m".
std::string format_limit(Seconds limit, bool in_hours);

}  // namespace berth
