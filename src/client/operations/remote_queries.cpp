#include "client/operations/remote_queries.h"

#include <algorithm>

#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/remote/cluster.h"
#include "client/views/json.h"
#include "dialects/native/native.h"

namespace berth::operations {

void require_possible_dependency(Cluster& cluster, const Dependency& dependency) {
    const Truth truth = evaluate(dependency, [&](const Condition& condition) {
        if (condition.job.id == 0) return Truth::undecided;
        const auto tasks = cluster.list({.jobs = {condition.job}}).jobs;
        if (tasks.empty()) fail(no_such_job(condition.job));

        const auto are_all = [&](JobState state) {
            return std::ranges::all_of(
                tasks, [&](const JobView& task) { return task.job.state == state; });
        };
        if (condition.at_least || condition.pairwise ||
            !std::ranges::all_of(tasks, [](const JobView& task) { return task.job.finished(); }))
            return Truth::undecided;
        if (condition.milestone != Milestone::succeeded && condition.milestone != Milestone::failed)
            return Truth::undecided;
        const bool is_met = condition.milestone == Milestone::succeeded
                                ? are_all(JobState::completed)
                                : !are_all(JobState::completed) && !are_all(JobState::ended);
        return is_met ? Truth::undecided : Truth::no;
    });
    if (truth == Truth::no)
        fail(Code::bad_dependency,
             "the job waits for one that has ended otherwise, or in a way that is no longer "
             "known",
             "see 'berth show', and leave the dependency out");
}

// The script and the site file go through pipes, so that nothing is left at the site.
std::optional<Findings> findings_there(remote::ForeignCluster& cluster, const Settings& options,
                                       const Script& script, const JobSpec& spec,
                                       const std::string& folder) {
    Strings words{"berth", "check", "--json"};
    for (const Setting& setting : options.all()) {
        const std::string_view name = setting.option->name;
        if (std::ranges::count(native::job_options(), name, &Option::name) == 0 && name != "ignore")
            continue;
        if (name == "notify") continue;  // others could see the URL among the arguments
        const bool is_image = name == "container" || name == "container-image";
        const std::string& value = is_image ? spec.program.container : setting.value;
        words.push_back(setting.option->takes_value() ? formatted("--{}={}", name, value)
                                                      : formatted("--{}", name));
    }

    const std::string job = script.command.empty()
                                ? formatted("<({})", remote::printing(script.text))
                                : "-- " + shell_command(script.arguments);
    return json::findings_in(
        cluster.shell()
            .run(formatted("cd -- {} && BERTH_IGNORE={} {} --site <({}) {}", shell_quoted(folder),
                           shell_quoted(join(spec.silenced, ",")), shell_command(words),
                           remote::printing(cluster.site().route.site_text), job))
            .out);
}

}  // namespace berth::operations
