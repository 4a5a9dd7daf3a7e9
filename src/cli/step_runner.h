// Runs a step's tasks as children of this process.
#pragma once

#include "dialect/slurm/step.h"

namespace berth {

// Passes signals on to the tasks, and returns the highest of their exit codes.
int run_step(const slurm::Step& step, const Strings& words);

}  // namespace berth
