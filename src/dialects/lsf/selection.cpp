// Which jobs a command is about.
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"

namespace berth::lsf {
namespace {

constexpr std::chrono::hours kCleanPeriod{1};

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

std::vector<const JobView*> bjobs_selection(const std::vector<JobView>& jobs,
                                            const Settings& settings, std::string_view cluster) {
    const auto asks = [&](std::string_view option) { return given(settings, option).has_value(); };
    const bool by_state = (asks("r") || asks("s") || asks("p") || asks("d")) && !asks("a");
    Strings hosts = items(given(settings, "m").value_or(""), " ");
    if (is_among(cluster, hosts)) hosts.clear();

    std::vector<const JobView*> views;
    for (const std::string_view group : {"r", "s", "p", "d"}) {
        for (const JobView& view : jobs) {
            const bool in_state =
                !by_state || asks(group) || (group == "p" && view.job.held && asks("s"));
            if (group_of(view.job) == group && in_state &&
                (hosts.empty() || runs_on_any(view.job, hosts)))
                views.push_back(&view);
        }
    }
    return views;
}

std::string nothing_found(const Settings& settings) {
    if (settings.has("a")) return "No job found\n";
    if (settings.has("d")) return "No recently finished job found\n";
    if (settings.has("r")) return "No running job found\n";
    if (settings.has("s")) return "No suspended job found\n";
    return settings.has("p") ? "No pending job found\n" : "No unfinished job found\n";
}

}  // namespace berth::lsf
