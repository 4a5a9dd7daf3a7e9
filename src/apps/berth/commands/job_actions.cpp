// berth cancel, hold, release, requeue, approve and exempt. Each applies one verb to some jobs.
#include <array>
#include <limits>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/change.h"
#include "client/operations/jobs.h"
#include "client/views/job_table.h"
#include "client/views/json.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr std::array kActOptions{Option{"all", 0, "", "every job of yours that this applies to"},
                                 kOnSite, kJson, kHelp};

int act_command(const CommandLine& line, Verb verb, std::string_view done) {
    const bool all = line.settings.has_if_known("all");
    require_operands(line, all ? 0 : 1, all ? 0 : std::numeric_limits<std::size_t>::max());
    std::vector<JobRef> jobs;
    jobs.reserve(line.operands.size());
    for (const auto& operand : line.operands) jobs.push_back(operations::parse_job(operand));

    const auto results = operations::act(*open_cluster(line.settings), verb, jobs);

    if (line.settings.has("json")) print(json::results(results));
    int exit_code = 0;
    for (const auto& [job, error] : results) {
        if (error) {
            print_diagnosis(*error, "berth");
            exit_code = 1;
        } else {
            remark(formatted("{} job {}", done, job.text()));
        }
    }
    return exit_code;
}

int cancel_command(const CommandLine& line) { return act_command(line, Verb::cancel, "cancelled"); }

int hold_command(const CommandLine& line) { return act_command(line, Verb::hold, "held"); }

int release_command(const CommandLine& line) {
    return act_command(line, Verb::release, "released");
}

int requeue_command(const CommandLine& line) {
    outlive_own_requeue();
    return act_command(line, Verb::requeue, "requeued");
}

int exempt_command(const CommandLine& line) { return act_command(line, Verb::exempt, "exempted"); }

int approve_command(const CommandLine& line) {
    if (!line.operands.empty()) return act_command(line, Verb::approve, "approved");

    const auto jobs = operations::jobs_awaiting_approval(*local_cluster(Home::from_environment()));
    print(line.settings.has("json") ? json::queue(jobs, now())
                                    : views::approval_table(jobs, output_palette()));
    return 0;
}

}  // namespace

const Command kCancelCommand{"cancel",
                             {.command = "berth cancel",
                              .operands = "JOB...",
                              .summary = "Cancel jobs.",
                              .options = kActOptions,
                              .examples = "berth cancel 12 13_4\nberth cancel --all"},
                             cancel_command};

const Command kHoldCommand{"hold",
                           {.command = "berth hold",
                            .operands = "JOB...",
                            .summary = "Keep pending jobs from starting.",
                            .options = kActOptions,
                            .examples = "berth hold 12"},
                           hold_command};

const Command kReleaseCommand{"release",
                              {.command = "berth release",
                               .operands = "JOB...",
                               .summary = "Let held jobs start.",
                               .options = kActOptions,
                               .examples = "berth release 12"},
                              release_command};

const Command kRequeueCommand{
    "requeue",
    {.command = "berth requeue",
     .operands = "JOB...",
     .summary = "Run jobs again under their own ids, ending those that are running.",
     .options = kPlainOptions,
     .examples = "berth requeue 12\nberth requeue 13_4"},
    requeue_command};

const Command kApproveCommand{
    "approve",
    {.command = "berth approve",
     .operands = "[JOB...]",
     .summary = "Let jobs run that a rule of the site's holds.\nWithout JOB, it lists them.",
     .options = kPlainOptions,
     .examples = "berth approve\nberth approve 12"},
    approve_command};

const Command kExemptCommand{"exempt",
                             {.command = "berth exempt",
                              .operands = "JOB...",
                              .summary = "Spare jobs the site's rule on idle GPUs.",
                              .options = kPlainOptions,
                              .examples = "berth exempt 12"},
                             exempt_command};

}  // namespace berth::cli
