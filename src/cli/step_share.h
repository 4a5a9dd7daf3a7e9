// Divides a job's CPUs and GPUs among the steps that run at the same time.
#pragma once

#include <string>

#include "base/fd.h"
#include "dialect/slurm/step.h"

namespace berth {

// Waits until what the step needs is free, and gives its tasks their GPUs. The share is held for
// as long as the descriptor is open, so a step that is killed gives it back.
Fd take_share(slurm::Step& step, const std::string& job_folder);

}  // namespace berth
