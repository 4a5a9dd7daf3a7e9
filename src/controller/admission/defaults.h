// What a queue gives a job that does not say.
#pragma once

#include <vector>

#include "model/job_spec.h"
#include "model/site.h"

namespace berth::admission {

// Notes in spec.defaulted what was not named. Refuses a time limit above the queue's.
void apply_defaults(JobSpec& spec, const Site& site, const Queue& queue,
                    const std::vector<Node>& nodes);

}  // namespace berth::admission
