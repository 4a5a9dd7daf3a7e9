// squeue, sinfo and sprio.
#include <unistd.h>
#include <algorithm>
#include "apps/berth/console.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/table.h"
#include "client/views/slurm_json.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/queue.h"
#include "os/clock.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

using Listing = void (*)(const CommandLine& line, BerthCluster& cluster);

// With --iterate it never returns.
int run_listing(const Grammar& grammar, const Strings& arguments, Listing list) {
    const auto body = [&](const CommandLine& line, BerthCluster& cluster) {
        const auto seconds = line.settings.read("iterate", parse_positive);
        list(line, cluster);
        while (seconds) {
            print("\n");
            pause_for(Seconds{*seconds});
            list(line, cluster);
        }
        return 0;
    };
    return run_slurm_command(slurm_lister(grammar), arguments, body);
}

// Among several ids, unknown ones are passed over.
void require_known_job(BerthCluster& cluster, const JobFilter& filter) {
    if (filter.jobs.size() == 1 && cluster.list({.jobs = filter.jobs}).jobs.empty())
        fail(no_such_job(filter.jobs.front()));
}

void list_steps(const CommandLine& line, JobFilter filter, BerthCluster& cluster) {
    filter.states = {JobState::running, JobState::stopping};
    JobPage page = cluster.list(filter);
    for (JobView& view : page.jobs) cluster.add_steps(view);
    const Viewpoint from = current_viewpoint(page.cluster);
    const auto steps = slurm::running_steps(slurm::squeue_selection(page.jobs, line.settings, from),
                                            slurm::squeue_operands(line));
    if (!wants_json(line.settings)) {
        print(slurm::step_listing(steps, line.settings, from));
        return;
    }
    Strings items;
    for (const auto& [view, step] : steps) items.push_back(json::slurm_step(*view, step, from));
    print_json_list("steps", items, from);
}

void list_jobs_as_json(const Settings& settings, JobFilter filter, BerthCluster& cluster) {
    require_known_job(cluster, filter);
    filter.forecast = true;
    std::optional<json::Writer> writer;
    LongOutput output;
    cluster.each_page(filter, [&](const JobPage& page) {
        const Viewpoint from = current_viewpoint(page.cluster);
        if (!writer) writer = json::Writer::for_slurm("jobs", from);
        for (const JobView* view : slurm::squeue_selection(page.jobs, settings, from))
            output.add(writer->add_item(json::slurm_job(*view, from)));
    });
    if (writer) output.add(writer->finish());
    output.flush();
}

void list_jobs(const Settings& settings, JobFilter filter, BerthCluster& cluster) {
    Viewpoint from = current_viewpoint();
    slurm::ask_for_columns(settings, from.environment, filter);
    std::optional<slurm::QueueListing> listing;
    bool found_any = false;
    cluster.list_in_pages(filter, [&](const JobPage& page, bool is_first) {
        if (is_first) {
            from.cluster = page.cluster;
            listing.emplace(settings, from);
        }
        found_any = found_any || !page.jobs.empty();
        if (listing) listing->add(page);
    });
    if (!found_any) require_known_job(cluster, filter);
    if (listing) print(listing->text());
}

void list_queue(const CommandLine& line, BerthCluster& cluster) {
    const JobFilter filter = slurm::squeue_filter(line, std::to_string(geteuid()), now());
    if (line.settings.has("steps")) {
        list_steps(line, filter, cluster);
    } else if (wants_json(line.settings)) {
        list_jobs_as_json(line.settings, filter, cluster);
    } else {
        list_jobs(line.settings, filter, cluster);
    }
}

void list_nodes(const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    const ClusterView view = cluster.describe();
    const Viewpoint from = current_viewpoint(view.name);
    if (!wants_json(settings)) {
        print(slurm::sinfo_listing(view, settings, from));
        return;
    }
    Strings items;
    if (settings.has("reservation")) {
        std::ranges::transform(view.reservations, std::back_inserter(items),
                               json::slurm_reservation);
    } else {
        std::ranges::transform(slurm::sinfo_groups(view, settings, from), std::back_inserter(items),
                               json::slurm_node_group);
    }
    print_json_list(settings.has("reservation") ? "reservations" : "sinfo", items, from);
}

int list_priorities(const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    const JobFilter filter{
        .jobs = slurm::parse_jobs(settings.text("jobs").value_or(""), "Invalid job id: "),
        .users = settings.list("user"),
        .queues = settings.list("partition"),
        .states = {JobState::pending}};
    print(settings.has("weights")
              ? slurm::sprio_weights(cluster.describe(), settings)
              : slurm::sprio_listing(cluster.list(filter).jobs, settings, own_environment()));
    return 0;
}

}  // namespace

int squeue(const Strings& arguments) { return run_listing(slurm::kSqueue, arguments, list_queue); }

int sinfo(const Strings& arguments) { return run_listing(slurm::kSinfo, arguments, list_nodes); }

int sprio(const Strings& arguments) {
    return run_slurm_command(slurm_lister(slurm::kSprio), arguments, list_priorities);
}

}  // namespace berth::cli
