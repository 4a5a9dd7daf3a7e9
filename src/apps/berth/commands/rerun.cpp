// berth rerun and script.
#include "client/operations/rerun.h"

#include "apps/berth/cluster.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/submission.h"
#include "client/operations/jobs.h"
#include "dialects/native/native.h"

namespace berth::cli {
namespace {

constexpr std::array kRerunOptions{
    Option{"failed", 0, "", "only the array's tasks that have failed"}, kOnSite, kSync, kJson,
    kHelp};
constexpr std::array kScriptOptions{kOnSite, kHelp};

int rerun_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto cluster = open_cluster(line.settings);
    const JobRef job = operations::resolve_job(*cluster, line.operands[0]);
    const Script unnamed{.path = "job " + job.text()};
    const Receipt receipt =
        operations::rerun(*cluster, job, line.settings, stderr_observer(unnamed));
    print_receipt(receipt, *cluster, line.settings);
    return 0;
}

int show_script_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto cluster = open_cluster(line.settings);
    print(operations::submitted_script(*cluster,
                                       operations::resolve_job(*cluster, line.operands[0])));
    return 0;
}

}  // namespace

const Command kRerunCommand{
    "rerun",
    {.command = "berth rerun",
     .operands = "JOB",
     .summary = "Submit a job again, as a new job, and print its id.\n"
                "It has the same script, options and snapshot, except as these options say.",
     .options = native::job_options(),
     .shared_options = kRerunOptions,
     .examples = "berth rerun 12\nberth rerun 12 --mem 64G --env SEED=2\nberth rerun 13 --failed"},
    rerun_command};

const Command kScriptCommand{"script",
                             {.command = "berth script",
                              .operands = "JOB",
                              .summary = "Print a job's script as it was submitted.",
                              .options = kScriptOptions,
                              .examples = "berth script 12"},
                             show_script_command};

}  // namespace berth::cli
