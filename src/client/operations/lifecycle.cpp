#include "client/operations/lifecycle.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "client/connection/cluster.h"
#include "client/operations/berthd.h"
#include "client/operations/change.h"
#include "os/files.h"
#include "protocol/messages/changes.h"

namespace berth::operations {
namespace {

bool chooses_site(const Settings& settings) {
    return settings.has("site") || settings.has("emulate");
}

}  // namespace

std::optional<ClusterView> running_cluster(const Home& home) {
    try {
        return local_cluster(home, Millis{0})->describe();
    } catch (const Failure& failure) {
        if (failure.error().code != Code::unreachable) throw;
        return std::nullopt;
    }
}

bool is_someone_elses(const Home& home) {
    struct stat status{};
    return stat(home.run_folder().c_str(), &status) == 0 && status.st_uid != geteuid();
}

StartedCluster start_cluster(const Home& home, const Settings& settings) {
    bool has_changed = false;
    if (!is_someone_elses(home) || chooses_site(settings) || !running_cluster(home))
        has_changed = reports_change(call_daemon(home, "up", settings, {"site", "emulate"}));
    return {.cluster = local_cluster(home)->describe(), .has_changed = has_changed};
}

bool start_cluster_if_needed(const Home& home, const Settings& settings) {
    const bool not_ours_to_start =
        inside_job_of(home) || is_someone_elses(home) || exists(home.network_file());
    if (not_ours_to_start && !chooses_site(settings)) return false;

    const auto cluster = running_cluster(home);
    const auto is_online = [](const NodeView& view) { return view.node.online; };
    if (cluster && std::ranges::all_of(cluster->nodes, is_online) && !chooses_site(settings))
        return false;

    call_daemon(home, "up", settings, {"site", "emulate"});
    return !cluster;
}

bool empty_cluster(const Home& home, const Settings& settings) {
    // With a daemon down, jobs could not be ended. With no state, there are none.
    if (!is_folder(home.state_folder())) return false;
    const bool was_running = running_cluster(home).has_value();
    if (!inside_job_of(home)) call_daemon(home, "up", settings, {});
    if (!exists(home.database()) && !exists(home.pid_file("controller"))) {
        fail(Code::unsupported,
             "--cancel ends the whole cluster's jobs, so it is for the controller's host",
             "to empty this node, drain it and cancel its jobs");
    }

    const auto cluster = local_cluster(home);
    const bool has_jobs = !cluster->list({}).jobs.empty();
    cancel_all_jobs(*cluster);
    return was_running || has_jobs;
}

}  // namespace berth::operations
