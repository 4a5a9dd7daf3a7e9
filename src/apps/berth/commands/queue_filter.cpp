#include "apps/berth/commands/queue_filter.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "apps/berth/commands/dates.h"
#include "base/suggest.h"
#include "base/units.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr std::chrono::days kRecentDays{7};

// "failed" stands for every bad ending, since that is what people look for.
std::vector<JobState> states_called(const std::string& name) {
    if (name == "failed") return {kFailedStates.begin(), kFailedStates.end()};
    if (name == "held") return {JobState::pending};

    Strings names{"held"};
    for (int number = 0; number <= static_cast<int>(JobState::ended); ++number) {
        const auto state = static_cast<JobState>(number);
        if (name_of(state) == name) return {state};
        names.emplace_back(name_of(state));
    }
    require_one_of(name, names, "a job's state");
    return {};
}

// A date stands for the midnight that is `days_later` after its start. A duration counts back.
Instant parse_bound(std::string_view text, int days_later) {
    if (text.empty() || !is_digit(text[0]))
        fail(Code::bad_value, in_quotes(text) + " is neither a date nor a duration",
             "write it like 2027-01-30, or like 12h or 2d");
    if (!contains(text, "-")) return now() - std::min<Seconds>(parse_duration(text), kForEver);
    std::tm calendar = parse_date(text);
    if (!contains(text, ":")) calendar.tm_mday += days_later;
    return Instant{Seconds{std::mktime(&calendar)}};
}

bool has_name_like(const JobView& view, std::string_view pattern) {
    const std::string& name = view.spec().name;
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
}

}  // namespace

QueueFilter::QueueFilter(const Settings& options)
    : until_(options.read("until", [](std::string_view text) { return parse_bound(text, 1); })) {
    options.each("name", [&](std::string_view, const Setting& given) {
        request_.names.push_back(given.value);
    });
    request_.name_prefixes = true;
    std::set<std::string> states;
    options.each("state", [&](std::string_view list, const Setting&) {
        for (const std::string& name : items(lower(list))) {
            states.insert(name);
            std::ranges::copy(states_called(replaced(name, "-", "_")),
                              std::back_inserter(request_.states));
        }
    });
    must_be_held_if_pending_ = states.contains("held") && !states.contains("pending");

    const auto is_final = [](JobState state) { return state > JobState::stopping; };
    if (options.has("all") || until_ || std::ranges::any_of(request_.states, is_final))
        request_.finished_since = std::min(now(), until_.value_or(now())) - kRecentDays;
    if (const auto since =
            options.read("since", [](std::string_view text) { return parse_bound(text, 0); }))
        request_.finished_since = since;
}

bool QueueFilter::accepts(const JobView& view) const {
    if (must_be_held_if_pending_ && view.job.state == JobState::pending && !view.job.held)
        return false;
    const auto is_like = [&](const std::string& pattern) { return has_name_like(view, pattern); };
    return (request_.names.empty() || std::ranges::any_of(request_.names, is_like)) &&
           (!until_ || view.submission->submitted < *until_);
}

std::vector<JobView> QueueFilter::accepted(std::vector<JobView> jobs) const {
    std::erase_if(jobs, [&](const JobView& view) { return !accepts(view); });
    return jobs;
}

}  // namespace berth::cli
