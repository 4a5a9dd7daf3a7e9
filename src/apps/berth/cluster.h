// The terminal's side of choosing a cluster, and of starting one.
#pragma once

#include <memory>

#include "client/connection/cluster.h"
#include "dialects/options/settings.h"

namespace berth::cli {

// The cluster that --site names, or else berth's own. It starts nothing.
std::unique_ptr<Cluster> open_cluster(const Settings& settings);
// Starts berth's own cluster if need be, and says so.
void ensure_cluster(const Home& home, const Settings& settings);
// A personal cluster goes on running, unseen, once root has started the machine's.
void remark_on_hidden_cluster(const Home& home);

}  // namespace berth::cli
