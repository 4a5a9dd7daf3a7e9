// --notify on a foreign site, where no controller of berth's is there to send the news.
//
// Mail is left to the scheduler. On Slurm, the job's wrapper calls webhooks from the job's node.
// Slurm's operators can read a job's script, so each URL is kept in a file of the user's at the
// site.
#pragma once

#include <optional>

#include "client/remote/job_wrapper.h"
#include "client/remote/shell.h"
#include "dialects/common/draft.h"
#include "model/site.h"

namespace berth::operations {

// Moves the draft's mail targets into its mail settings, and leaves only webhooks in its payload.
// Refuses a webhook that the site cannot call, or drops it with a finding if it is the user's
// default.
void admit_remote_targets(Draft& draft, const Site& site, Findings& findings);
// Leaves the URLs at the site. Empty if the job has no webhooks.
std::optional<remote::WrapperPart> webhook_part(const Draft& draft, const Site& site,
                                                remote::Shell& shell);

}  // namespace berth::operations
