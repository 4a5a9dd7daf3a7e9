// berth why.
#include "client/views/why.h"
#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/operations/explain.h"
#include "client/operations/jobs.h"
#include "client/views/json.h"

namespace berth::cli {
namespace {

int why_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const auto cluster = open_cluster(line.settings);
    const JobRef job = operations::named_or_latest_job(*cluster, line.operands);

    const auto [explanation, cause] =
        operations::explain(*cluster, job, operations::own_log_reader(*cluster));
    print(line.settings.has("json")
              ? json::why(explanation, cause)
              : views::why_text(explanation, cause, cluster->site_option(), output_palette()));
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
