// bjobs, bhist, bstat, bqueues, bhosts, nodestat and lsid.
#include <unistd.h>

#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/sightings.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "client/views/json.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

DropIn lsf_lister(const Grammar& grammar) { return {grammar, lsf::kVersionLine, lsf::refusal}; }

int print_sheet(const lsf::Sheet& sheet, const Settings& settings, const char* counted,
                std::string_view complaint) {
    const std::string command(settings.grammar().command);
    print(settings.has("json")
              ? json::lsf_records(command, counted, lsf::sheet_records(sheet, settings))
              : lsf::sheet_text(sheet, settings));
    for (const auto& name : sheet.unknown)
        print_error(formatted("{}: {}\n", printable(name), complaint));
    return sheet.unknown.empty() ? 0 : 255;
}

}  // namespace

int bjobs(const Strings& arguments) {
    const DropIn command = lsf_lister(lsf::kBjobs);
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const JobFilter filter = lsf::bjobs_filter(line, std::to_string(geteuid()), now());
        const JobPage page = cluster.list(filter);
        const Viewpoint from = current_viewpoint(page.cluster);
        const auto shown = lsf::bjobs_selection(page.jobs, line.settings, page.cluster);
        const auto missing = missing_jobs(filter.jobs, page.jobs);
        if (page.jobs.empty() && !filter.queues.empty() &&
            cluster.describe().find_queue(filter.queues[0]) == nullptr)
            fail({.code = Code::unknown_queue, .subject = filter.queues[0]});
        if (line.settings.has("json")) {
            print(json::lsf_records("bjobs", "JOBS",
                                    lsf::bjobs_records(shown, missing, line.settings, from)));
            return 0;
        }

        const std::string listing = lsf::bjobs_listing(shown, line.settings, from);
        print(listing);
        for (const JobRef& job : missing) command.report(lsf::about(no_such_job(job), job));
        if (listing.empty() && missing.empty()) print_error(lsf::nothing_found(line.settings));
        // Pollers throw the whole answer away on any other code.
        return missing.size() > 1 && page.jobs.empty() ? 255 : 0;
    });
}

int bhist(const Strings& arguments) {
    return lsf_lister(lsf::kBhist)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            JobFilter filter = lsf::bjobs_filter(line, std::to_string(geteuid()), now());
            if (filter.finished_since) filter.finished_since = now() - std::chrono::hours{24 * 7};
            const JobPage page = cluster.list(filter);
            const auto shown = lsf::bjobs_selection(page.jobs, line.settings, page.cluster);
            if (shown.empty()) fail(Code::no_such_job, "no job matches");
            print(lsf::bhist_listing(shown, line.settings, current_viewpoint(page.cluster)));
            return 0;
        });
}

int bstat(const Strings& arguments) {
    return lsf_lister(lsf::kBstat)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            const JobPage page = cluster.list(lsf::common_filter(line, std::to_string(geteuid())));
            const std::string listing = lsf::bstat_listing(
                lsf::bjobs_selection(page.jobs, line.settings, page.cluster), line.settings, now());
            if (listing.empty()) {
                print_error("No unfinished job found\n");
            } else {
                print(listing);
            }
            return 0;
        });
}

int bqueues(const Strings& arguments) {
    return lsf_lister(lsf::kBqueues)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            return print_sheet(
                lsf::queue_sheet(cluster.describe(), cluster.list({}).jobs, line.operands),
                line.settings, "QUEUES", "No such queue");
        });
}

int bhosts(const Strings& arguments) {
    return lsf_lister(lsf::kBhosts)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            const Settings& settings = line.settings;
            const ClusterView view = cluster.describe();
            const lsf::Sheet sheet =
                settings.has("gpu")
                    ? lsf::gpu_sheet(view, line.operands)
                    : lsf::host_sheet(view, cluster.list({.states = {JobState::running}}).jobs,
                                      line.operands, settings.last_of({"w", "l", "o"}) != nullptr);
            return print_sheet(sheet, settings, "HOSTS",
                               "Bad host name, host group name or cluster name");
        });
}

int nodestat(const Strings& arguments) {
    return lsf_lister(lsf::kNodestat)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            require_operands(line, 0, 1);
            print(lsf::nodestat_listing(cluster.describe(),
                                        cluster.list({.states = {JobState::running}}).jobs, line,
                                        now()));
            return 0;
        });
}

int lsid(const Strings& arguments) {
    return lsf_lister(lsf::kLsid).run(arguments, [](const CommandLine&, BerthCluster& cluster) {
        const ClusterView view = cluster.describe();
        print(formatted("{}\nMy cluster name is {}\nMy master name is {}\n", lsf::kVersionLine,
                        view.name, view.host));
        return 0;
    });
}

}  // namespace berth::cli
