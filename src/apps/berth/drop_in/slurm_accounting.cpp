// sacct, sstat, seff, sreport, sacctmgr and sshare.
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/sightings.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "client/views/slurm_json.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"
#include "os/account.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

People identities_by_name(const std::string& name) {
    const auto user = find_user(name);
    return user ? identities_of(*user) : People{};
}

// Gives `take` the jobs that sacct is asked about, a page at a time.
void each_accounted_page(
    const CommandLine& line, BerthCluster& cluster, bool with_steps,
    const std::function<void(const std::vector<JobView>&, const Viewpoint&)>& take) {
    Viewpoint from = current_viewpoint();
    JobFilter filter = slurm::sacct_filter(line, from);
    // A listing has the steps of a job's last run alone.
    filter.with_steps = with_steps && !line.settings.has("duplicates");

    cluster.each_page(filter, [&](JobPage page) {
        from.cluster = page.cluster;
        from.now = now();
        auto jobs = slurm::sacct_selection(std::move(page.jobs), line.settings, from);
        const slurm::Period period = slurm::period_of(line.settings, from.now);
        const bool truncates = line.settings.has("truncate");
        for (JobView& view : jobs) {
            if (with_steps) cluster.add_steps(view);
            if (truncates) slurm::truncate_to(period, view);
        }
        if (truncates) from.now = std::min(from.now, period.until);
        take(jobs, from);
    });
}

std::string variable_lines(const Environment& environment) {
    std::string text;
    for (const auto& [name, value] : environment) text += formatted("{}={}\n", name, value);
    return text;
}

void print_payloads(const CommandLine& line, BerthCluster& cluster) {
    const bool wants_scripts = line.settings.has("batch-script");
    if (!line.settings.has("jobs") || (wants_scripts && line.settings.has("env-vars"))) {
        fail(Code::usage, "--batch-script and --env-vars each need --jobs, and exclude each other",
             "write it like: sacct -B -j 12");
    }
    if (wants_json(line.settings))
        fail(Code::unsupported, "there is no JSON for scripts or variables", "leave out --json");
    each_accounted_page(line, cluster, false, [&](const auto& jobs, const Viewpoint&) {
        for (const JobView& view : jobs) {
            const Payload payload = cluster.payload(view.job.ref());
            const std::string script = view.spec().session ? "NONE\n" : payload.script;
            if (!line.settings.has("noheader")) {
                print(formatted("{} for {}\n{}\n",
                                wants_scripts ? "Batch Script" : "Environment used",
                                slurm::job_id(view), std::string(80, '-')));
            }
            print((wants_scripts ? script : variable_lines(payload.environment)) + "\n");
        }
    });
}

void print_accounting_json(const CommandLine& line, BerthCluster& cluster) {
    const bool with_steps = !line.settings.has("allocations");
    const std::vector<slurm::StepRef> wanted = slurm::named_steps(line.settings);
    std::optional<json::Writer> writer;
    each_accounted_page(line, cluster, with_steps, [&](const auto& jobs, const Viewpoint& from) {
        if (!writer) writer = json::Writer::for_slurm("jobs", from);
        std::string text;
        for (const JobView& view : jobs) {
            std::vector<slurm::ListedStep> steps = slurm::steps_of(view);
            std::erase_if(steps, [&](const slurm::ListedStep& step) {
                return !with_steps || !slurm::is_wanted(wanted, view.job, step.id);
            });
            text += writer->add_item(json::slurm_accounted_job(view, steps, from));
        }
        print(text);
    });
    if (writer) print(writer->finish());
}

int list_accounting(const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    if (settings.last_of({"batch-script", "env-vars"}) != nullptr) {
        print_payloads(line, cluster);
    } else if (wants_json(settings)) {
        print_accounting_json(line, cluster);
    } else {
        bool is_first = true;
        each_accounted_page(line, cluster, !settings.has("allocations"),
                            [&](const auto& jobs, const Viewpoint& from) {
                                print(slurm::sacct_listing(jobs, settings, from, is_first));
                                is_first = false;
                            });
    }
    return 0;
}

int list_live_use(const CommandLine& line, BerthCluster& cluster) {
    const std::vector<slurm::StepRef> wanted = slurm::named_steps(line.settings, line.operands);
    const JobFilter filter{.jobs = slurm::jobs_of(wanted),
                           .states = {JobState::running, JobState::stopping}};
    if (filter.jobs.empty() && !line.settings.has("helpformat"))
        fail(Code::bad_value, "You didn't give me any jobs to stat.");
    JobPage page = cluster.list(filter);
    for (const JobRef& job : missing_jobs(filter.jobs, page.jobs))
        print_error(formatted("sstat: error: No steps running for job {}\n", job.text()));
    for (JobView& view : page.jobs) cluster.add_steps(view);
    for (const slurm::StepRef& one : wanted) {
        const auto is_running = [&](const JobView& view) {
            return !slurm::live_steps(view, {one}, false).empty();
        };
        if (!one.step.empty() && std::ranges::none_of(page.jobs, is_running))
            print_error(formatted("sstat: error: StepId={}.{} not found running.\n", one.job.text(),
                                  one.step));
    }
    print(slurm::sstat_listing(page.jobs, line, current_viewpoint(page.cluster)));
    return 0;
}

int report_efficiency(const CommandLine& line, BerthCluster& cluster) {
    require_operands(line, 1, 1);
    const std::vector<JobRef> named = slurm::parse_jobs(line.operands.front(), "Invalid job id ");
    const JobPage page = named.empty() ? JobPage{} : cluster.list({.jobs = named});
    if (page.jobs.empty()) {
        print_error("Job not found.\n");
        return 2;
    }
    // The id of an array is also that of its last task.
    const auto own = std::ranges::find(page.jobs, named.front().id,
                                       [](const JobView& view) { return view.job.id; });
    print(slurm::efficiency_report(own == page.jobs.end() ? page.jobs.front() : *own,
                                   current_viewpoint(page.cluster)));
    return 0;
}

int report_usage(const CommandLine& line, BerthCluster& cluster) {
    const Instant moment = now();
    const UsageReport usage = cluster.usage_report(slurm::sreport_request(line, moment));
    print(slurm::sreport_listing(cluster.describe(), usage, line, moment));
    return 0;
}

int list_associations(const CommandLine& line, BerthCluster& cluster) {
    print(slurm::sacctmgr_listing(cluster.describe(), line, operations::own_user_name(),
                                  identities_by_name));
    return 0;
}

int list_shares(const CommandLine& line, BerthCluster& cluster) {
    print(slurm::sshare_listing(cluster.describe(), cluster.usage_report({.since = now()}),
                                line.settings, operations::own_user_name(), identities_by_name));
    return 0;
}

}  // namespace

int sacct(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSacct), arguments, list_accounting);
}

int sstat(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSstat), arguments, list_live_use);
}

int seff(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSeff), arguments, report_efficiency);
}

int sreport(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSreport), arguments, report_usage);
}

int sacctmgr(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSacctmgr), arguments, list_associations);
}

int sshare(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSshare), arguments, list_shares);
}

}  // namespace berth::cli
