// Submits a job to a site that Slurm, PBS or LSF runs, on this host or over ssh.
#pragma once

#include <optional>
#include <string>

#include "client/operations/observer.h"
#include "client/remote/cluster.h"
#include "dialects/common/draft.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// `earlier` is the snapshot of a job that is run again. The checks, which read today's files, are
// then left out.
Receipt submit_remote(remote::ForeignCluster& cluster, const Settings& options,
                      const Script& script, const Observer& observer = {},
                      const std::optional<Snapshot>& earlier = {});
// All that submit_remote() would find, errors included. It copies and submits nothing.
Findings check_remote(remote::ForeignCluster& cluster, const Settings& options,
                      const Script& script);
// The shell code that opens the session with the scheduler's own command, in `job` or else in a new
// job.
std::string prepare_remote_session(remote::ForeignCluster& cluster, const Settings& options,
                                   const Session& session, std::optional<JobRef> job,
                                   const Observer& observer = {});

// Whether the finding says that the job was changed on its way, or went unchecked.
bool must_be_shown(const Finding& finding);

}  // namespace berth::operations
