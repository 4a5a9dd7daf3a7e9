// Which jobs a command is about.
#include <algorithm>
#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/start_time.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"

namespace berth::lsf {
namespace {

// The commands share some options and not others.
std::optional<std::string> given(const Settings& settings, std::string_view option) {
    return settings.knows(option) ? settings.text(option) : std::nullopt;
}

// The option of bjobs that selects the job.
std::string_view group_of(const Job& job) {
    if (job.finished()) return "d";
    if (job.is_suspended()) return "s";
    return job.on_node() ? "r" : "p";
}

// The hosts of -m. The cluster's own name stands for all of them.
Strings hosts_in(const Settings& settings, std::string_view cluster) {
    const Strings hosts = items(given(settings, "m").value_or(""), " ");
    return is_among(cluster, hosts) ? Strings{} : hosts;
}

// A group with a final / or * takes in the groups below it.
bool is_in_job_group(const std::string& own, std::string_view wanted) {
    if (wanted.ends_with('*')) return !own.empty() && own.starts_with(trim_end(wanted, "*"));
    if (wanted.ends_with('/')) return !own.empty() && (own + "/").starts_with(wanted);
    return !own.empty() && own == wanted;
}

struct Period {
    Instant from = Instant::min();
    Instant to = Instant::max();
};

// "[[YEAR/]MONTH/]DAY[/HOUR:MINUTE]", "HOUR:MINUTE", "." for now, or ".-DAYS". A day with no hour
// means its start, or at the end of a period its end.
Instant parse_moment(std::string_view text, bool is_end, Instant now) {
    if (text == ".") return now;
    if (text.starts_with(".-"))
        return now - std::chrono::days{parse_number(text.substr(2), 0, 36'500)};

    Strings date = items(text, "/");
    std::string clock = is_end ? "23:59" : "0:0";
    if (!date.empty() && contains(date.back(), ":")) {
        clock = date.back();
        date.pop_back();
    }
    const Strings today = items(format_time(now, "%Y/%m/%d"), "/");
    if (date.size() < today.size())
        date.insert(date.begin(), today.begin(), today.end() - std::ssize(date));

    std::vector<std::optional<std::int64_t>> fields;
    for (const auto& part : date) fields.push_back(to_number(part));
    fields.insert(fields.end(), {to_number(cut(clock, ':').before),
                                 to_number(cut(clock, ':').after), is_end ? 59 : 0});
    if (const auto moment = next_moment(fields, now)) return *moment;
    fail(Code::bad_value, in_quotes(text) + " is not a time",
         "write it like 2027/1/30/14:00, or .-2 for two days ago");
}

std::optional<Period> period_of(const Settings& settings, std::string_view option, Instant now) {
    return settings.read(option, [&](std::string_view text) {
        const auto [from, to, has_end] = cut(text, ',');
        const std::string_view end = has_end ? to : from;
        Period period;
        if (!from.empty()) period.from = parse_moment(from, false, now);
        if (!end.empty()) period.to = parse_moment(end, true, now);
        return period;
    });
}

}  // namespace

JobFilter common_filter(const CommandLine& line, const std::string& me) {
    const Settings& settings = line.settings;
    JobFilter filter;
    if (const auto queue = given(settings, "q")) filter.queues = {*queue};
    if (const auto project = given(settings, "P"))
        filter.accounts = {*project == "default" ? "" : *project};
    if (const auto name = given(settings, "J")) filter.names = {*name};
    if (!filter.names.empty() && filter.names[0].ends_with(']'))
        fail(Code::unsupported, "-J picks whole jobs",
             "name tasks by their array's id, as in '12[3]'");
    filter.name_prefixes = true;

    for (const auto& operand : line.operands) {
        const auto job = JobRef::parse(operand);
        if (!job)
            fail({.code = Code::bad_value,
                  .message = in_quotes(operand) + " is not a job id",
                  .subject = operand});
        if (job->id != 0) filter.jobs.push_back(*job);
    }

    const std::string user = given(settings, "u").value_or(filter.jobs.empty() ? me : "all");
    if (user != "all") filter.users = {user};
    return filter;
}

JobFilter bjobs_filter(const CommandLine& line, const std::string& me, Instant now) {
    JobFilter filter = common_filter(line, me);
    if (line.settings.last_of({"a", "d"}) != nullptr) filter.finished_since = now - kCleanPeriod;
    filter.whole_arrays = given(line.settings, "A").has_value();
    filter.reasons = line.settings.last_of({"p", "l"}) != nullptr;
    return filter;
}

JobFilter bhist_filter(const CommandLine& line, const std::string& me, const Viewpoint& from) {
    constexpr std::int64_t kWeek = std::int64_t{24} * 7;
    const Settings& settings = line.settings;
    JobFilter filter = bjobs_filter(line, me, from.now);

    std::int64_t hours = to_number(variable(from.environment, "LSB_BHIST_HOURS")).value_or(kWeek);
    // LSF counts log files here, of which it may also give a range.
    const auto weeks = settings.read(
        "n", [](std::string_view text) { return parse_count(text.substr(text.rfind(',') + 1)); });
    if (weeks) hours = *weeks * kWeek;
    const bool is_bounded =
        hours > 0 && hours < from.now.time_since_epoch() / std::chrono::hours{1};
    if (filter.finished_since)
        filter.finished_since = is_bounded ? from.now - std::chrono::hours{hours} : Instant{};

    for (const char* option : {"C", "D", "S"}) {
        if (const auto period = period_of(settings, option, from.now))
            filter.finished_since = std::max(period->from, Instant{});
    }
    return filter;
}

bool passes_other_options(const JobView& view, const Settings& settings, std::string_view cluster) {
    for (const char* option : {"app", "sla", "G", "Lp"}) {
        const auto wanted = given(settings, option);
        if (wanted && (wanted->empty() || *wanted != label_of(view.spec(), option))) return false;
    }
    if (const auto group = given(settings, "g");
        group && !is_in_job_group(label_of(view.spec(), "g"), *group))
        return false;

    if (const auto state = given(settings, "stat")) {
        require_one_of(*state, {"run", "pend", "susp"}, "a state to pick jobs by");
        if (!lower(status_of(view)).ends_with(*state)) return false;
    }
    const Strings hosts = hosts_in(settings, cluster);
    return hosts.empty() || runs_on_any(view.job, hosts);
}

bool picks_single_tasks(const Settings& settings, std::string_view cluster) {
    return given(settings, "stat") || !hosts_in(settings, cluster).empty();
}

void keep_in_periods(std::vector<const JobView*>& jobs, const Settings& settings, Instant now) {
    const auto keep = [&](const char* option, const auto& moment_of) {
        const auto period = period_of(settings, option, now);
        if (!period) return;
        std::erase_if(jobs, [&](const JobView* view) {
            const std::optional<Instant> moment = moment_of(*view);
            return !moment || *moment < period->from || *moment > period->to;
        });
    };
    keep("S", [](const JobView& view) { return view.submission->submitted; });
    keep("D", [](const JobView& view) { return view.job.attempt.started; });
    keep("C", [](const JobView& view) {
        return view.job.outcome ? std::optional(view.job.outcome->at) : std::nullopt;
    });
}

std::vector<const JobView*> bjobs_selection(const std::vector<JobView>& jobs,
                                            const Settings& settings, std::string_view cluster) {
    const auto asks = [&](std::string_view option) { return given(settings, option).has_value(); };
    const bool by_state = (asks("r") || asks("s") || asks("p") || asks("d")) && !asks("a");

    std::vector<const JobView*> views;
    for (const std::string_view group : {"r", "s", "p", "d"}) {
        for (const JobView& view : jobs) {
            if (group_of(view.job) == group && (!by_state || asks(group)) &&
                passes_other_options(view, settings, cluster))
                views.push_back(&view);
        }
    }
    return views;
}

std::string nothing_found(const Settings& settings) {
    if (const auto name = settings.text("J"))
        return formatted("Job <{}> is not found\n", printable(*name));
    if (settings.has("a")) return "No job found\n";
    if (settings.has("d")) return "No recently finished job found\n";
    if (settings.has("r")) return "No running job found\n";
    if (settings.has("s")) return "No suspended job found\n";
    return settings.has("p") ? "No pending job found\n" : "No unfinished job found\n";
}

}  // namespace berth::lsf
