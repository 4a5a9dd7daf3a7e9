// The small languages inside sbatch's options.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/signal_names.h"
#include "base/suggest.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

std::optional<Seconds> to_time_limit(std::string_view text) {
    const auto [day_text, clock, has_days] = cut(text, '-');
    if (!has_days) return to_clock(text, contains(text, ":") ? Seconds{1} : minutes{1}, 3);

    // After days the first field is hours, however many follow.
    constexpr std::array<Seconds, 3> kLastUnit{hours{1}, minutes{1}, Seconds{1}};
    const std::size_t fields = std::min(split(clock, ":").size(), kLastUnit.size());
    const auto days = to_clock(day_text, hours{24}, 1);
    const auto rest = clock.empty() ? Seconds{0} : to_clock(clock, kLastUnit.at(fields - 1), 3);
    return days && rest ? std::optional(*days + *rest) : std::nullopt;
}

Milestone parse_milestone(std::string_view type) {
    require_one_of(type,
                   {"after", "afterok", "afternotok", "afterany", "aftercorr", "afterburstbuffer",
                    "singleton"},
                   "a kind of dependency");
    if (type == "after") return Milestone::started;
    if (type == "afterany" || type == "afterburstbuffer") return Milestone::ended;
    if (type == "singleton") return Milestone::namesakes_ended;
    return type == "afternotok" ? Milestone::failed : Milestone::succeeded;
}

void add_conditions(std::string_view term, Dependency& dependency) {
    const bool bare_id = is_digit(term.front());
    const auto [type, targets, has_targets] = cut(term, ':');
    const Milestone milestone = bare_id ? Milestone::ended : parse_milestone(type);
    if (milestone == Milestone::namesakes_ended) {
        dependency.operands.push_back(Dependency::of({.milestone = milestone}));
        return;
    }
    for (const auto target : split(bare_id ? term : targets, ":")) {
        const auto [id, minutes_later, is_delayed] = cut(target, '+');
        const auto job = JobRef::parse(id);
        const auto delay = is_delayed ? to_clock(minutes_later, minutes{1}, 1) : Seconds{0};
        if (!job || !delay || (is_delayed && type != "after"))
            fail(Code::bad_dependency, in_quotes(target) + " is not a job id",
                 "write it like afterok:12 or after:12+30");
        dependency.operands.push_back(Dependency::of({.milestone = milestone,
                                                      .job = *job,
                                                      .pairwise = type == "aftercorr",
                                                      .delay = *delay}));
    }
}

}  // namespace

NodeRange parse_node_range(std::string_view text) {
    const auto [least, most, ranged] = cut(text, '-');
    const int count = parse_positive(ranged && !least.empty() ? least : text);
    return {count, ranged ? static_cast<int>(parse_number(most, count, kMaxCount)) : count};
}

// What follows the first field is about sockets and cores.
Distribution parse_distribution(std::string_view text) {
    const std::string_view nodes = text.substr(0, text.find_first_of(":,"));
    if (nodes != "*") require_one_of(nodes, {"block", "cyclic"}, "a supported distribution");
    return nodes == "cyclic" ? Distribution::cyclic : Distribution::block;
}

Seconds parse_time_limit(std::string_view text) {
    if (is_among(lower(text), {"-1", "infinite", "unlimited"})) return Seconds{0};
    if (const auto limit = to_time_limit(text)) return std::chrono::ceil<minutes>(*limit);
    fail(Code::bad_value, in_quotes(text) + " is not a time limit",
         "write minutes, HH:MM:SS or DAYS-HH:MM:SS, such as 90, 1:30:00 or 2-00:00:00");
}

Warning parse_warning(std::string_view text) {
    const auto [flags, rest, has_flags] = cut(text, ':');
    if (has_flags) require_one_of(upper(flags), {"B", "R", "BR", "RB"}, "a signal's target");
    const auto [name, lead, has_lead] = cut(has_flags ? rest : text, '@');
    const bool to_script = has_flags && contains(upper(flags), "B");
    return {.signal = parse_signal(name),
            .before_limit = Seconds{has_lead ? parse_number(lead, 0, 65535) : 60},
            .target = to_script ? SignalTarget::script : SignalTarget::steps};
}

Dependency parse_dependency(std::string_view text) {
    if (contains(text, "?") && contains(text, ",")) {
        fail(Code::bad_dependency, in_quotes(text) + " mixes ',' and '?'", "use only one of them");
    }

    Dependency dependency;
    if (text == "0") return dependency;
    for (const auto& term : items(lower(text), ",?")) add_conditions(term, dependency);
    if (contains(text, "?") && !dependency.empty()) dependency.junction = Junction::any;
    return dependency;
}

std::string format_elapsed(Seconds duration) {
    const auto s = duration.count();
    if (s >= 86400) return formatted("{}-{}", s / 86400, format_clock(duration % hours{24}));
    if (s >= 3600) return formatted("{}:{:02}:{:02}", s / 3600, s / 60 % 60, s % 60);
    return formatted("{}:{:02}", s / 60, s % 60);
}

}  // namespace berth::slurm
