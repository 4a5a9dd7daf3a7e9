// berth queue.
#include <algorithm>
#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/operations/all_sites.h"
#include "client/operations/select_cluster.h"
#include "client/views/job_table.h"
#include "client/views/json.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr std::array kQueueOptions{
    Option{"all", 'a', "", "add the jobs that finished in the last week"},
    Option{"user", 'u', "NAME|all", "whose jobs (default: all, but yours on another scheduler)"},
    kOnSite,
    Option{"all-sites", 0, "", "on all your sites at once"},
    Option{"wait", 0, "DURATION", "how long to wait for each of those (default: 10s)"},
    kJson,
    kHelp};

constexpr std::chrono::hours kRecent{24 * 7};

void show_answers(const std::vector<views::SiteJobs>& answers, bool is_first) {
    const auto has_jobs = [](const views::SiteJobs& one) { return !one.jobs.empty(); };
    if (is_first || std::ranges::any_of(answers, has_jobs))
        print((is_first ? "" : "\n") + views::job_table(answers, output_palette()));

    for (const views::SiteJobs& one : answers) {
        if (one.problem.empty()) continue;
        print_diagnosis(
            {.message = formatted("{} is left out: {}", one.site, one.problem),
             .fix = "if it wants a password, log in once with: berth queue --site " + one.site},
            "berth");
    }
}

int show_all_sites(const Settings& settings, const JobFilter& filter) {
    const bool as_json = settings.has("json");
    const auto sites =
        operations::list_all_sites(settings, filter, [&](const auto& answers, bool is_first) {
            if (!as_json) show_answers(answers, is_first);
        });
    if (as_json) print(json::sites(sites, now()));

    const auto has_answered = [](const views::SiteJobs& one) { return one.problem.empty(); };
    return std::ranges::any_of(sites, has_answered) ? 0 : 1;
}

// These two return whether there was any job.
bool print_as_json(Cluster& cluster, const JobFilter& filter) {
    LongOutput output;
    json::Writer writer = json::Writer::for_queue();
    bool has_jobs = false;
    cluster.each_page(filter, [&](const JobPage& page) {
        for (const JobView& view : page.jobs) output.add(writer.add(view, now()));
        has_jobs = has_jobs || !page.jobs.empty();
    });
    output.add(writer.finish());
    output.flush();
    return has_jobs;
}

bool print_as_table(Cluster& cluster, const JobFilter& filter) {
    const std::vector<views::SiteJobs> sites{{.jobs = cluster.list(filter).jobs}};
    print(views::job_table(sites, output_palette()));
    return !sites[0].jobs.empty();
}

int queue_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    JobFilter filter;
    if (line.settings.has("all")) filter.finished_since = now() - kRecent;
    if (line.settings.has("all-sites")) return show_all_sites(line.settings, filter);

    const auto cluster = open_cluster(line.settings);
    filter.users = operations::listed_users(line.settings, *cluster);
    const bool has_jobs = line.settings.has("json") ? print_as_json(*cluster, filter)
                                                    : print_as_table(*cluster, filter);
    if (!has_jobs && !line.settings.has("all"))
        remark("no job is pending or running; --all adds finished ones");
    return 0;
}

}  // namespace

const Command kQueueCommand{
    "queue",
    {.command = "berth queue",
     .summary = "List the jobs.",
     .options = kQueueOptions,
     .examples = "berth queue\nberth queue --all --json\nberth queue --all-sites"},
    queue_command};

}  // namespace berth::cli
