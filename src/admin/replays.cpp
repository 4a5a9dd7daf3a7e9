#include "admin/replays.h"

#include <sys/prctl.h>

#include <algorithm>
#include <set>

#include "admin/survey.h"
#include "base/format.h"
#include "base/suggest.h"
#include "client/connection/cluster.h"
#include "os/diagnostic.h"
#include "os/files.h"
#include "os/system.h"
#include "replay/replay.h"

namespace berth {
namespace {

replay::Trace load_trace(const std::string& path) {
    const std::string text = replay::read_trace_file(path);
    try {
        return replay::parse_trace(text);
    } catch (const Failure& failure) {
        locate(failure.error(), path, text);
        throw;
    }
}

void keep_cluster(replay::Trace& trace, const Settings& settings, Strings& notes) {
    std::set<std::string> names;
    for (const replay::TraceJob& job : trace.jobs) names.insert(job.cluster);
    if (const auto wanted = settings.text("cluster")) {
        require_one_of(*wanted, {names.begin(), names.end()}, "a cluster of this trace");
        std::erase_if(trace.jobs,
                      [&](const replay::TraceJob& job) { return job.cluster != *wanted; });
    } else if (names.size() > 1) {
        notes.push_back(formatted(
            "the trace has {} clusters, which are run as one; --cluster picks one", names.size()));
    }
}

Site under_policy(Site site, const std::string& policy) {
    if (policy != "site" && policy != "fcfs" && policy != "easy") {
        if (!policy.ends_with(".toml") && !exists(policy))
            fail(Code::bad_value, in_quotes(policy) + " is not a policy",
                 "use fcfs, easy, site, or the path of a site file");
        return Setup::named(policy).site();
    }
    if (policy == "site") return site;
    site.scheduling = {.by_priority = false, .backfill = policy == "easy"};
    for (Qos& qos : site.qos) qos.preempts.clear();
    for (Queue& queue : site.queues) queue.guest_time.reset();
    return site;
}

std::string describe_machine(const std::vector<Node>& nodes, bool is_made_up) {
    std::int64_t cpus = 0;
    std::int64_t gpus = 0;
    for (const Node& node : nodes) {
        cpus += node.hardware.cpus;
        gpus += std::ssize(node.hardware.gpus);
    }
    if (is_made_up && gpus == 0) return counted(cpus, "processor");
    return formatted("{} with {}{}", counted(std::ssize(nodes), "node"),
                     is_made_up ? "" : counted(cpus, "CPU") + " and ", counted(gpus, "GPU"));
}

replay::MachineOptions machine_options_in(const Settings& settings) {
    const auto gpus = [](std::string_view text) {
        return static_cast<int>(parse_number(text, 1, kMostGpusOnNode));
    };
    return {settings.read("gpus-per-node", gpus).value_or(8),
            settings.read("nodes", parse_positive),
            settings.read("capacity", [](std::string_view text) {
                if (const auto number = to_decimal(text); number > 0) return number.value_or(0);
                fail(Code::bad_value, in_quotes(text) + " is not a number above zero",
                     "write it like 1.3");
            })};
}

}  // namespace

ReplayReport run_replays(const Home& home, const Strings& files, const Settings& settings) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // it may take long, and serves only the command
    ReplayReport report;
    replay::Trace trace =
        files.empty()
            ? replay::trace_of(local_cluster(home)->list({.finished_since = Instant{}}).jobs)
            : load_trace(files[0]);
    report.notes = trace.notes;
    keep_cluster(trace, settings, report.notes);
    if (trace.jobs.empty())
        fail(Code::bad_value, "the trace has no job that ran", "check that it is the right file");

    if (trace.skipped > 0)
        report.notes.push_back(counted(trace.skipped, "job") +
                               " never ran, or lacked a time or a size, and had no part");
    const auto guessed = replay::prepare(trace);
    if (guessed > 0)
        report.notes.push_back(counted(guessed, "job") +
                               " had no time limit, and got the run time rounded up to 1, 4, 24 or "
                               "72 hours, or weeks");

    const auto named = settings.text("site");
    SiteView view = files.empty() && !named ? local_cluster(home)->site()
                                            : survey_site(Setup::named(named.value_or("detected")));
    // A file with a policy and no nodes has only this host, which is not what the trace ran on.
    const bool is_only_here = view.site.nodes.size() == 1 &&
                              view.site.nodes[0].name == host_name() && !view.site.nodes[0].cpus;
    const bool is_made_up = settings.last_of({"nodes", "capacity", "gpus-per-node"}) != nullptr ||
                            (is_only_here && !files.empty());
    if (is_made_up) view.nodes = replay::machine_for(trace, machine_options_in(settings));
    report.machine = describe_machine(view.nodes, is_made_up);

    for (const auto& policy :
         settings.has("policy") ? settings.list("policy") : Strings{"fcfs", "easy", "site"}) {
        Site site = under_policy(view.site, policy);
        for (Queue& queue : site.queues) queue.has_every_node = queue.has_every_node || is_made_up;
        report.results.push_back(replay::replay(trace, std::move(site), view.nodes));
        report.results.back().policy = policy;
    }
    return report;
}

}  // namespace berth
