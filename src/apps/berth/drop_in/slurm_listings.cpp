// squeue, sinfo, sacct, sstat, sacctmgr, sshare and sprio.
#include <algorithm>

#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/sightings.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/queue.h"
#include "os/account.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

DropIn slurm_lister(const Grammar& grammar) {
    return {grammar, slurm::kVersionLine, slurm::queue_refusal};
}

People identities_by_name(const std::string& name) {
    const auto user = find_user(name);
    return user ? identities_of(*user) : People{};
}

}  // namespace

int squeue(const Strings& arguments) {
    return slurm_lister(slurm::kSqueue)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            Viewpoint from = current_viewpoint();
            JobFilter filter = slurm::squeue_filter(line, std::to_string(from.uid), from.now);
            slurm::ask_for_columns(line.settings, from.environment, filter);
            std::optional<slurm::QueueListing> listing;
            bool found_any = false;
            cluster.list_in_pages(filter, [&](const JobPage& page, bool is_first) {
                if (is_first) {
                    from.cluster = page.cluster;
                    listing.emplace(line.settings, from);
                }
                found_any = found_any || !page.jobs.empty();
                if (listing) listing->add(page);
            });
            // Among several ids, unknown ones are passed over.
            if (filter.jobs.size() == 1 && !found_any &&
                cluster.list({.jobs = filter.jobs}).jobs.empty())
                fail(no_such_job(filter.jobs.front()));
            if (listing) print(listing->text());
            return 0;
        });
}

int sinfo(const Strings& arguments) {
    return slurm_lister(slurm::kSinfo)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            print(slurm::sinfo_listing(cluster.describe(), line.settings, current_viewpoint()));
            return 0;
        });
}

int sacct(const Strings& arguments) {
    return slurm_lister(slurm::kSacct)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            Viewpoint from = current_viewpoint();
            bool is_first = true;
            cluster.each_page(slurm::sacct_filter(line, from), [&](JobPage page) {
                from.cluster = page.cluster;
                from.now = now();
                const auto jobs =
                    slurm::sacct_selection(std::move(page.jobs), line.settings, from.now);
                print(slurm::sacct_listing(jobs, line.settings, from, is_first));
                is_first = false;
            });
            return 0;
        });
}

int sstat(const Strings& arguments) {
    return slurm_lister(slurm::kSstat)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            const JobFilter filter{.jobs = slurm::sstat_jobs(line),
                                   .states = {JobState::running, JobState::stopping}};
            const JobPage page = cluster.list(filter);
            for (const JobRef& job : missing_jobs(filter.jobs, page.jobs))
                print_error(formatted("sstat: error: No steps running for job {}\n", job.text()));
            print(slurm::sstat_listing(page.jobs, line.settings, current_viewpoint(page.cluster)));
            return 0;
        });
}

int sacctmgr(const Strings& arguments) {
    return slurm_lister(slurm::kSacctmgr)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            print(slurm::sacctmgr_listing(cluster.describe(), line, operations::own_user_name(),
                                          identities_by_name));
            return 0;
        });
}

int sprio(const Strings& arguments) {
    return slurm_lister(slurm::kSprio)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            const Settings& settings = line.settings;
            const JobFilter filter{
                .jobs = slurm::parse_jobs(settings.text("jobs").value_or(""), "Invalid job id: "),
                .users = settings.list("user"),
                .queues = settings.list("partition"),
                .states = {JobState::pending}};
            print(settings.has("weights")
                      ? slurm::sprio_weights(cluster.describe(), settings)
                      : slurm::sprio_listing(cluster.list(filter).jobs, settings));
            return 0;
        });
}

int sshare(const Strings& arguments) {
    return slurm_lister(slurm::kSshare)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            print(slurm::sshare_listing(cluster.describe(), cluster.usage_report({.since = now()}),
                                        line.settings, operations::own_user_name(),
                                        identities_by_name));
            return 0;
        });
}

}  // namespace berth::cli
