// What a foreign site is asked before a job is sent to it.
#pragma once

#include <optional>
#include <string>

#include "client/connection/cluster.h"
#include "client/remote/cluster.h"
#include "dialects/common/draft.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// Slurm takes a job that it does not know for one that has succeeded.
void require_possible_dependency(Cluster& cluster, const Dependency& dependency);
// What the site's own berth finds in `folder`; nothing if it fails.
std::optional<Findings> findings_there(remote::ForeignCluster& cluster, const Settings& options,
                                       const Script& script, const JobSpec& spec,
                                       const std::string& folder);

}  // namespace berth::operations
