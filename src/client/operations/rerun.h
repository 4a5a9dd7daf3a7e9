// What a job was submitted as, and submitting that again.
#pragma once

#include <string>

#include "client/connection/cluster.h"
#include "client/operations/observer.h"
#include "dialects/common/draft.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// What rerun() will need of a submission to a foreign site.
SavedRequest request_to_save(const Settings& options, const Script& script);

// The script, or for a command a script that runs it.
std::string submitted_script(Cluster& cluster, const JobRef& job);

// Submits a new job with the old one's script, options and snapshot. It does not wait for the jobs
// or the time that the old one waited for. `options` are berth's job options, which override the
// old ones, and --failed.
Receipt rerun(Cluster& cluster, const JobRef& job, const Settings& options,
              const Observer& observer);

}  // namespace berth::operations
