// berth logs.
#include <algorithm>
#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/follow.h"
#include "base/format.h"
#include "client/operations/jobs.h"
#include "client/views/wording.h"

namespace berth::cli {
namespace {

constexpr std::array kLogsOptions{
    Option{"follow", 'f', "", "keep showing output until the job ends"}, kOnSite, kHelp};

int logs_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto cluster = open_cluster(line.settings);
    const JobRef job = operations::parse_job(line.operands.front());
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

    if (line.settings.has("follow")) {
        follow_job(*cluster, job, {});
        return 0;
    }

    show_logs(*cluster, tasks);
    if (const JobView whole = views::as_one(tasks); std::ranges::none_of(
            tasks, [](const JobView& task) { return task.job.attempt.logs.has_value(); })) {
        print_error(formatted("berth: job {} has no output{}: {}\n", whole.job.ref().text(),
                              whole.job.state == JobState::pending ? " yet, as it waits" : "",
                              printable(views::describe_status(whole))));
    }
    return 0;
}

}  // namespace

const Command kLogsCommand{"logs",
                           {.command = "berth logs",
                            .operands = "JOB",
                            .summary = "Print a job's output.",
                            .options = kLogsOptions,
                            .examples = "berth logs 12\nberth logs -f 13_4"},
                           logs_command};

}  // namespace berth::cli
