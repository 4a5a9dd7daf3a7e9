// The kinds of value that a site file has.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/format.h"
#include "base/suggest.h"
#include "base/units.h"

namespace berth {

// Names appear in job ids, listings and paths.
std::string parse_name(std::string_view text);
Mib parse_memory(std::string_view text);
std::string parse_text(std::string_view text);
std::string parse_path(std::string_view text);
Strings parse_paths(std::string_view text);
// "9.0", "sm_90" or "sm_90a" is 90.
int parse_capability(std::string_view text);

double parse_decimal(std::string_view text);

inline auto at_least(Seconds least) {
    return [=](std::string_view text) {
        const Seconds duration = parse_duration(text);
        if (duration >= least && duration <= kForEver) return duration;
        fail(Code::bad_value,
             in_quotes(text) + (duration < least ? " is too short" : " is too long"),
             formatted("give from {} to 100 years", format_duration(least)));
    };
}

// A parser that gives the position of the text among `names`, as a Choice.
template <class Choice>
auto choice_of(Strings names) {
    return [names = std::move(names)](std::string_view text) {
        require_one_of(text, names, "a choice here");
        return static_cast<Choice>(std::ranges::find(names, text) - names.begin());
    };
}

}  // namespace berth
