// What `berth ssh` and `berth forward` share: waiting until one job runs, and reaching it with ssh.
#pragma once

#include <functional>
#include <string>

#include "client/connection/cluster.h"
#include "client/remote/cluster.h"
#include "client/ssh/host_entry.h"
#include "dialects/options/settings.h"

namespace berth::cli {

// Null for berth's own cluster. Fails for PBS and LSF, which cannot start a step from outside a
// job.
remote::ForeignCluster* as_slurm(Cluster& cluster, std::string_view command);

// Fails unless the job is the caller's, has not finished, and is not several tasks of an array.
JobView require_own_unfinished(Cluster& cluster, const JobRef& job);
// Returns once steps can be started in the job, or once it has finished. Meanwhile it says on
// stderr why the job waits, and calls `meanwhile` a few times a second.
JobView await_running(
    Cluster& cluster, const JobRef& job, const std::function<void()>& meanwhile = [] {});
// The position, in the running job's allocation, of the node that --node names, or else 0.
std::size_t part_chosen_in(const JobView& view, const Settings& settings);

// `berth ssh --stdio`, for this cluster and --node, and still without the job. It does not depend
// on the folder or the variables that it is later started with.
ssh::Proxy proxy_into_jobs(Cluster& cluster, const Settings& settings);
// ssh and its options for one job, up to the host's name, which may be anything.
Strings ssh_into(Cluster& cluster, const JobRef& job, const Settings& settings);

}  // namespace berth::cli
