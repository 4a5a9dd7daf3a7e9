// A request as its owner made it, before the site's defaults and rules shaped it.
#pragma once

#include "model/job.h"

namespace berth {

// `spec` has not been admitted yet.
Asked asked_in(const JobSpec& spec);
// For a job that an older release queued, it is worked out from what was admitted.
Asked asked_of(const Submission& submission);
// Undoes admission, so that the spec can be admitted again.
void ask_again(JobSpec& spec, const Asked& asked);

}  // namespace berth
