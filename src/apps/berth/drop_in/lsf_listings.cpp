// bjobs, bhist, bstat, bqueues, bhosts, nodestat, lshosts, bparams and lsid.
#include <unistd.h>

#include <algorithm>
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/sightings.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "client/views/json.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "os/account.h"
#include "os/clock.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

DropIn lsf_lister(const Grammar& grammar) { return {grammar, lsf::kVersionLine, lsf::refusal}; }

// The variable, such as LSB_BQUEUES_FORMAT, stands for -o where no option chooses a layout.
Settings with_default_format(Settings settings, const char* name) {
    const std::string format = own_variable(name);
    if (!format.empty() && settings.last_of({"o", "w", "l"}) == nullptr &&
        !settings.has_if_known("gpu"))
        settings.add("o", format);
    return settings;
}

// Drops the queues that bqueues's -m and -u leave out.
void narrow_queues(ClusterView& cluster, const Settings& settings) {
    if (const auto host = settings.text("m"); host && host != "all" && host != cluster.name) {
        const auto node = std::ranges::find(cluster.nodes, *host,
                                            [](const NodeView& view) { return view.node.name; });
        if (node == cluster.nodes.end())
            fail(Code::unknown_host, "there is no host " + in_quotes(*host), "bhosts lists them");
        std::erase_if(cluster.queues,
                      [&](const Queue& queue) { return !is_among(queue.name, node->queues); });
    }

    const std::optional<std::string> name = settings.text("u");
    if (!name) return;
    const std::optional<User> user = name == "all" ? std::nullopt : find_user(*name);
    People identities = user ? identities_of(*user) : People{*name, "@" + *name};
    identities.emplace_back("*");
    std::erase_if(cluster.queues, [&](const Queue& queue) {
        return queue.allow && !includes(*queue.allow, identities);
    });
}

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
            const JobPage page = cluster.list(
                lsf::bhist_filter(line, std::to_string(geteuid()), current_viewpoint()));
            auto shown = lsf::bjobs_selection(page.jobs, line.settings, page.cluster);
            lsf::keep_in_periods(shown, line.settings, now());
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
            ClusterView view = cluster.describe();
            const Strings all_queues = names_in(view.queues);
            narrow_queues(view, line.settings);
            lsf::Sheet sheet = lsf::queue_sheet(view, cluster.list({}).jobs, line.operands);
            std::erase_if(sheet.unknown,
                          [&](const std::string& name) { return is_among(name, all_queues); });
            return print_sheet(sheet, with_default_format(line.settings, "LSB_BQUEUES_FORMAT"),
                               "QUEUES", "No such queue");
        });
}

int bhosts(const Strings& arguments) {
    return lsf_lister(lsf::kBhosts)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            const Settings settings = with_default_format(line.settings, "LSB_BHOSTS_FORMAT");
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

int lshosts(const Strings& arguments) {
    return lsf_lister(lsf::kLshosts)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            const ClusterView view = cluster.describe();
            lsf::Sheet sheet;
            print(lsf::lshosts_listing(lsf::hosts_named(view, line.operands, sheet)));
            for (const auto& name : sheet.unknown)
                print_error(formatted("{}: unknown host name.\n", printable(name)));
            return sheet.unknown.empty() ? 0 : 255;
        });
}

int bparams(const Strings& arguments) {
    return lsf_lister(lsf::kBparams)
        .run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
            require_operands(line, 0, 0);
            print(lsf::bparams_listing(cluster.describe(), line.settings.has("a")));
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
