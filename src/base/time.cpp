#include "base/time.h"

#include <array>

#include "base/format.h"

namespace berth {

std::tm local_calendar(Instant instant) {
    const std::time_t seconds = std::chrono::floor<Seconds>(instant).time_since_epoch().count();
    std::tm calendar{};
    localtime_r(&seconds, &calendar);
    return calendar;
}

std::chrono::sys_days local_date(Instant instant) {
    const std::tm calendar = local_calendar(instant);
    const std::chrono::sys_days new_year =
        std::chrono::year{calendar.tm_year + 1900} / std::chrono::January / 1;
    return new_year + std::chrono::days{calendar.tm_yday};
}

Instant from_local_calendar(std::tm calendar) {
    calendar.tm_isdst = -1;
    return Instant{Seconds{std::mktime(&calendar)}};
}

std::string format_time(Instant instant, const char* pattern) {
    const std::tm calendar = local_calendar(instant);
    std::array<char, 64> buffer{};
    return {buffer.data(), std::strftime(buffer.data(), buffer.size(), pattern, &calendar)};
}

std::string format_iso_time(Instant instant) { return format_time(instant, "%Y-%m-%dT%H:%M:%S"); }

std::string format_utc_time(Instant instant) {
    const auto millis = instant.time_since_epoch().count();
    const std::time_t seconds = millis / 1000;
    std::tm utc{};
    gmtime_r(&seconds, &utc);
    return formatted("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, millis % 1000);
}

std::string format_clock(Seconds duration) {
    const auto s = duration.count();
    return formatted("{:02}:{:02}:{:02}", s / 3600, s / 60 % 60, s % 60);
}

std::string format_duration(Seconds duration) {
    const auto s = duration.count();
    const auto two = [](std::int64_t large, char large_unit, std::int64_t small, char small_unit) {
        const std::string rest = small == 0 ? "" : formatted("{}{}", small, small_unit);
        return formatted("{}{}{}", large, large_unit, rest);
    };
    if (s >= 86400) return two(s / 86400, 'd', s / 3600 % 24, 'h');
    if (s >= 3600) return two(s / 3600, 'h', s / 60 % 60, 'm');
    if (s >= 60) return two(s / 60, 'm', s % 60, 's');
    return formatted("{}s", s);
}

std::string format_limit(Seconds limit, bool in_hours) {
    std::string text;
    std::int64_t rest = limit.count();
    for (const auto& [size, unit] : {std::pair(86400, 'd'), {3600, 'h'}, {60, 'm'}, {1, 's'}}) {
        if (rest < size || (unit == 'd' && in_hours)) continue;
        text += formatted("{}{}", rest / size, unit);
        rest %= size;
    }
    return text.empty() ? "0s" : text;
}

}  // namespace berth
