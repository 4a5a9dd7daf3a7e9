// berth why.
#include "client/views/why.h"
#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/operations/array_report.h"
#include "client/operations/explain.h"
#include "client/operations/jobs.h"
#include "client/views/json.h"

namespace berth::cli {
namespace {

// Empty unless `job` means tasks that have gone different ways, of which `explained` is only one.
std::optional<views::ArrayReport> report_if_array(Cluster& cluster, const JobRef& job,
                                                  const Job& explained,
                                                  const operations::LogReader& read_log) {
    if (explained.tasks.empty() || job.tasks.size() == 1) return std::nullopt;
    TaskSummary summary = cluster.summarise_tasks({.job = job, .with_failures = true});
    if (!views::has_several_jobs(summary)) return std::nullopt;
    return operations::report_on_array(cluster, std::move(summary), read_log);
}

int why_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const auto cluster = open_cluster(line.settings);
    const JobRef job = operations::named_or_latest_job(*cluster, line.operands);

    const operations::LogReader read_log = operations::own_log_reader(*cluster);
    const operations::Why why = operations::explain(*cluster, job, read_log);
    const auto array = report_if_array(*cluster, job, why.explanation.view.job, read_log);

    if (line.settings.has("json")) {
        print(json::why(why.explanation, why.cause, array ? &*array : nullptr));
        return 0;
    }
    print(views::why_text(why.explanation, why.cause, cluster->site_option(), output_palette()));
    if (array) print(views::why_text(*array, output_palette()));
    return 0;
}

}  // namespace

const Command kWhyCommand{
    "why",
    {.command = "berth why",
     .operands = "[JOB]",
     .summary = "Say why a job waits and what would start it now, or why it died.\nJOB is an id or "
                "a name. Without one, it is your latest job.",
     .options = kSiteAndJson,
     .examples = "berth why 12"},
    why_command};

}  // namespace berth::cli
