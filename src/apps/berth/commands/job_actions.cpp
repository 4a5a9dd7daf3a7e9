// berth cancel, hold, release, requeue, approve and exempt. Each applies one verb to some jobs.
#include <array>
#include <functional>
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
#include "os/account.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr std::array kActOptions{
    Option{"all", 0, "", "every job of yours that this applies to"},
    recent({"user", 'u', "NAME|all", "with --all: whose jobs (for operators)"}), kOnSite, kJson,
    kHelp};

constexpr std::array kCancelOptions{
    recent({"name", 'n', "NAME", "every job of yours that has this name"})};
constexpr std::array kRequeueOptions{recent({"failed", 0, "", "only the tasks that have failed"}),
                                     recent(kOnSite), kJson, kHelp};

// The jobs that the operands or --name give. None stands for --all.
std::vector<JobRef> chosen_jobs(const CommandLine& line, const std::function<Cluster&()>& cluster) {
    const Settings& options = line.settings;
    const bool has_name = options.has_if_known("name");
    if (has_name && options.has("all"))
        fail(Code::usage, "--all and --name choose different jobs", "keep only one of them");
    if (options.has_if_known("user") && !options.has("all"))
        fail(Code::usage, "--user goes with --all", "add --all, or name the jobs without --user");
    const bool takes_none = has_name || options.has_if_known("all");
    require_operands(line, takes_none ? 0 : 1,
                     takes_none ? 0 : std::numeric_limits<std::size_t>::max());
    if (has_name)
        return operations::unfinished_jobs_named(cluster(), options.text("name").value_or(""));

    std::vector<JobRef> jobs;
    jobs.reserve(line.operands.size());
    for (const auto& operand : line.operands) {
        if (options.knows("name") && !JobRef::parse(operand)) {
            fail(Code::usage, in_quotes(operand) + " is not a job id",
                 "give a number such as 12, or cancel by name with: berth cancel --name " +
                     shell_quoted(operand));
        }
        jobs.push_back(operations::parse_job(operand));
    }
    return options.has_if_known("failed") ? operations::failed_tasks(cluster(), jobs) : jobs;
}

ActRequest request_for(Verb verb, std::vector<JobRef> jobs, const Settings& options) {
    ActRequest request{.verb = verb, .filter = {.jobs = std::move(jobs)}};
    if (!options.has_if_known("user")) return request;

    const std::string user = options.text("user").value_or("");
    request.everyones = user == "all";
    if (!request.everyones) request.filter.users = {user};
    return request;
}

// Only if no job was found, since a user's jobs may outlast the account.
void refuse_unknown_user(const Settings& options) {
    if (!options.has_if_known("user")) return;
    const std::string user = options.text("user").value_or("");
    if (user == "all" || to_number(user) || find_user(user)) return;
    fail(Code::bad_value, "there is no user " + in_quotes(user), "check the name");
}

int act_command(const CommandLine& line, Verb verb, std::string_view done) {
    // Opened late, so that a mistake in the operands is reported even if the cluster is down.
    std::unique_ptr<Cluster> opened;
    const auto cluster = [&]() -> Cluster& {
        if (!opened) opened = open_cluster(line.settings);
        return *opened;
    };
    const std::vector<JobRef> jobs = chosen_jobs(line, cluster);
    const bool has_nothing_to_do = jobs.empty() && !line.settings.has_if_known("all");
    if (has_nothing_to_do) remark("no task has failed");
    auto results = has_nothing_to_do
                       ? std::vector<ActResult>{}
                       : cluster().act(request_for(verb, jobs, line.settings)).results;
    if (line.operands.empty()) std::erase_if(results, has_finished_meanwhile);
    if (results.empty() && !has_nothing_to_do) {
        refuse_unknown_user(line.settings);
        remark(formatted("no job was {}", done));
    }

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

const Command kCancelCommand{
    "cancel",
    {.command = "berth cancel",
     .operands = "JOB...",
     .summary = "Cancel jobs.",
     .options = kCancelOptions,
     .shared_options = kActOptions,
     .examples = "berth cancel 12 13_4\nberth cancel --name sweep\nberth cancel --all"},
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
                               .examples = "berth release 12\nberth release --all --user all"},
                              release_command};

const Command kRequeueCommand{
    "requeue",
    {.command = "berth requeue",
     .operands = "JOB...",
     .summary = "Run jobs again under their own ids, ending those that are running.",
     .options = kRequeueOptions,
     .examples = "berth requeue 12\nberth requeue 13_4\nberth requeue --failed 13"},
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
