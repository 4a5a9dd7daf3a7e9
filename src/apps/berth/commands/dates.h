// Dates as berth's own options take them.
#pragma once

#include <ctime>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

namespace berth::cli {

// "2027-01-30" or "2027-01-30T14:00[:00]", with a blank for the T if need be.
inline std::tm parse_date(std::string_view text) {
    const std::string typed = replaced(text, " ", "T");
    for (const char* pattern : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
        std::tm calendar{.tm_isdst = -1};
        const char* end = strptime(typed.c_str(), pattern, &calendar);
        const std::chrono::year_month_day day{
            std::chrono::year{calendar.tm_year + 1900},
            std::chrono::month{static_cast<unsigned>(calendar.tm_mon + 1)},
            std::chrono::day{static_cast<unsigned>(calendar.tm_mday)}};
        if (end != nullptr && *end == '\0' && day.ok() && calendar.tm_year >= 70 &&
            calendar.tm_year < 1000)
            return calendar;
    }
    fail(Code::bad_value, in_quotes(text) + " is not a date",
         "write it like 2027-01-30 or 2027-01-30T14:00");
}

}  // namespace berth::cli
