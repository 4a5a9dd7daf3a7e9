// berth queue.
#include <algorithm>
#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/commands/queue_filter.h"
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
    recent({"name", 'n', "NAME", "only jobs of this name, which may end in *; may be repeated"}),
    recent({"state", 0, "STATE,...", "only jobs in these states, such as running or failed"}),
    recent({"since", 0, "DATE|DURATION", "add the jobs that have finished since then"}),
    recent({"until", 0, "DATE|DURATION", "only jobs that were submitted by then"}),
    recent({"tasks", 0, "", "a row for each task of an array"}),
    kOnSite,
    Option{"all-sites", 0, "", "on all your sites at once"},
    Option{"wait", 0, "DURATION", "how long to wait for each of those (default: 10s)"},
    kJson,
    kHelp};

views::ArrayRows array_rows(const Settings& settings) {
    return settings.has("tasks") ? views::ArrayRows::each_task : views::ArrayRows::one;
}

std::vector<views::SiteJobs> filtered(std::vector<views::SiteJobs> sites,
                                      const QueueFilter& filter) {
    for (views::SiteJobs& site : sites) site.jobs = filter.accepted(std::move(site.jobs));
    return sites;
}

void show_answers(const std::vector<views::SiteJobs>& answers, bool is_first,
                  views::ArrayRows rows) {
    const auto has_jobs = [](const views::SiteJobs& one) { return !one.jobs.empty(); };
    if (is_first || std::ranges::any_of(answers, has_jobs))
        print((is_first ? "" : "\n") + views::job_table(answers, output_palette(), rows));

    for (const views::SiteJobs& one : answers) {
        if (one.problem.empty()) continue;
        print_diagnosis(
            {.message = formatted("{} is left out: {}", one.site, one.problem),
             .fix = "if it wants a password, log in once with: berth queue --site " + one.site},
            "berth");
    }
}

int show_all_sites(const Settings& settings, const QueueFilter& filter) {
    const bool as_json = settings.has("json");
    const auto sites = operations::list_all_sites(
        settings, filter.request(), [&](const auto& answers, bool is_first) {
            if (!as_json) show_answers(filtered(answers, filter), is_first, array_rows(settings));
        });
    if (as_json) print(json::sites(filtered(sites, filter), now()));

    const auto has_answered = [](const views::SiteJobs& one) { return one.problem.empty(); };
    return std::ranges::any_of(sites, has_answered) ? 0 : 1;
}

// These two return whether there was any job.
bool print_as_json(Cluster& cluster, const JobFilter& request, const QueueFilter& filter) {
    LongOutput output;
    json::Writer writer = json::Writer::for_queue();
    bool has_jobs = false;
    cluster.each_page(request, [&](JobPage page) {
        for (const JobView& view : filter.accepted(std::move(page.jobs))) {
            output.add(writer.add(view, now()));
            has_jobs = true;
        }
    });
    output.add(writer.finish());
    output.flush();
    return has_jobs;
}

bool print_as_table(std::vector<JobView> jobs, views::ArrayRows rows) {
    const std::vector<views::SiteJobs> sites{{.jobs = std::move(jobs)}};
    print(views::job_table(sites, output_palette(), rows));
    return !sites[0].jobs.empty();
}

int queue_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Settings& settings = line.settings;
    const QueueFilter filter(settings);
    if (settings.has("all-sites")) return show_all_sites(settings, filter);

    const auto cluster = open_cluster(settings);
    JobFilter request = filter.request();
    request.users = operations::listed_users(settings, *cluster);
    const bool has_jobs =
        settings.has("json")
            ? print_as_json(*cluster, request, filter)
            : print_as_table(filter.accepted(cluster->list(request).jobs), array_rows(settings));
    if (!has_jobs && !request.finished_since)
        remark(formatted("no {}job is pending or running; --all adds finished ones",
                         request.names.empty() && request.states.empty() ? "" : "such "));
    return 0;
}

}  // namespace

const Command kQueueCommand{
    "queue",
    {.command = "berth queue",
     .summary = "List the jobs.",
     .options = kQueueOptions,
     .examples = "berth queue\nberth queue --state failed --since 2d --name 'sweep*'\nberth queue "
                 "--all --json\nberth queue --all-sites"},
    queue_command};

}  // namespace berth::cli
