// Submits a job to berth's own cluster. remote_submission.h does so for a foreign site.
//
// The site's rules need only the request, so the controller applies them. The script checks need
// the user's files, so they run here, against a preview of the request from the controller.
#pragma once

#include "client/connection/cluster.h"
#include "client/operations/observer.h"
#include "dialects/common/draft.h"

namespace berth::operations {

// Runs the checks, and queues the job. The receipt's findings, and a refusal, point at the lines of
// the script that caused them.
Receipt submit(BerthCluster& cluster, Draft draft, const Script& script,
               const Observer& observer = {});
// Like submit(), for a job whose folder and variables are not this process's. Only the site's rules
// apply.
Receipt submit_unchecked(BerthCluster& cluster, Draft draft, const Script& script,
                         const Observer& observer = {});
// Like submit(), but queues nothing. The receipt says when the job would start.
Receipt try_out(BerthCluster& cluster, Draft draft, const Script& script,
                const Observer& observer = {});
// Runs the checks, and returns what submit() would send.
PreparedJob prepare(BerthCluster& cluster, Draft draft, const Script& script);

// Refuses a job that a check has found certain to fail.
void refuse_if_fatal(Findings findings, const Script& script, const Observer& observer);

}  // namespace berth::operations
