// berth logs.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/follow.h"
#include "base/format.h"
#include "base/units.h"
#include "client/operations/jobs.h"
#include "client/views/wording.h"
#include "model/repeats.h"

namespace berth::cli {
namespace {

constexpr std::array kLogsOptions{
    Option{"follow", 'f', "", "keep showing output until the job ends"},
    recent({"tail", 'n', "N", "only the last N lines so far, of each stream and task"}),
    recent({"label", 'l', "", "start each line with its task's index (default on a terminal)"}),
    kOnSite, kHelp};

// Nothing in such a file says which task wrote a line.
bool share_a_log(const std::vector<JobView>& tasks) {
    std::set<std::string> paths;
    return std::ranges::any_of(tasks, [&](const JobView& task) {
        const std::optional<Logs> logs = logs_so_far(task.job);
        return logs && !paths.insert(logs->output.path).second;
    });
}

int logs_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    LogStyle style{.last_lines = line.settings.read("tail", parse_count)};
    const auto cluster = open_cluster(line.settings);
    const JobRef job = operations::named_or_latest_job(*cluster, line.operands);
    if (line.operands.empty()) remark("your latest job is " + job.text());
    const auto tasks = operations::find_job(*cluster, job);

    if (const JobView& first = tasks.front(); first.restricted) {
        fail(Code::denied,
             formatted("job {} belongs to {}", first.job.submission, first.submission->owner.name),
             "ask them for its output");
    }
    if (const JobView& first = tasks.front(); first.spec().session) {
        fail(Code::wrong_state,
             formatted("job {} is interactive, so its output went to its client", first.job.id),
             formatted("while it runs, take it over with: berth attach {}", first.job.id));
    }

    const bool has_several = tasks.size() > 1 || tasks.front().job.size() > 1;
    style.labels = line.settings.has("label") || (has_several && isatty(STDOUT_FILENO) == 1);
    if (share_a_log(tasks)) style.labels = false;
    if (line.settings.has("follow")) {
        follow_job(*cluster, job, {}, style);
        return 0;
    }

    show_logs(*cluster, tasks, style);
    if (const std::optional<Logs> logs = logs_so_far(tasks.front().job);
        logs && logs->output.offset > 0 && tasks.front().job.run_number() > 1 &&
        !tasks.front().job.earlier_logs)
        remark("this is the job's latest run; the earlier ones are in " + logs->output.path);
    if (const JobView whole = views::as_one(tasks); std::ranges::none_of(
            tasks, [](const JobView& task) { return logs_so_far(task.job).has_value(); })) {
        print_error(formatted("berth: job {} has no output{}: {}\n", whole.job.ref().text(),
                              whole.job.state == JobState::pending ? " yet, as it waits" : "",
                              printable(views::describe_status(whole))));
    }
    return 0;
}

}  // namespace

const Command kLogsCommand{
    "logs",
    {.command = "berth logs",
     .operands = "[JOB]",
     .summary =
         "Print a job's output.\nJOB is an id or a name. Without one, it is your latest job.",
     .options = kLogsOptions,
     .examples = "berth logs\nberth logs -f --tail 20 train\nberth logs 13_4"},
    logs_command};

}  // namespace berth::cli
