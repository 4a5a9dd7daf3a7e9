// Starts berth's own cluster on this host, and empties it before it stops.
#pragma once

#include <optional>

#include "config/layout/layout.h"
#include "dialects/options/settings.h"
#include "protocol/messages/replies.h"

namespace berth::operations {

// Empty if no controller answers at once.
std::optional<ClusterView> running_cluster(const Home& home);
bool is_someone_elses(const Home& home);

struct StartedCluster {
    ClusterView cluster;
    bool has_changed = false;
};

// Starts the daemons that are not running, with the --site and --emulate in `settings`.
StartedCluster start_cluster(const Home& home, const Settings& settings);
// Does so only if the cluster is the caller's to start, and is not wholly up. Returns whether there
// was no controller before and one has been started.
bool start_cluster_if_needed(const Home& home, const Settings& settings);
// Cancels every job and waits for them, starting the daemons if that needs them. Returns whether
// there was any job, or the controller was running already.
bool empty_cluster(const Home& home, const Settings& settings);

}  // namespace berth::operations
