// berth show.
#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/operations/jobs.h"
#include "client/views/job_details.h"
#include "client/views/json.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

int show_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto cluster = open_cluster(line.settings);
    const auto tasks = operations::find_job(*cluster, operations::parse_job(line.operands.front()));

    print(line.settings.has("json") ? json::job(tasks, now())
                                    : views::describe_job(tasks, output_palette()));
    return 0;
}

}  // namespace

const Command kShowCommand{"show",
                           {.command = "berth show",
                            .operands = "JOB",
                            .summary = "Describe one job.",
                            .options = kSiteAndJson,
                            .examples = "berth show 12\nberth show 13_4"},
                           show_command};

}  // namespace berth::cli
