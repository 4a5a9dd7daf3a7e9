// The user's programs that run before and after each task. Call these in the task's own process,
// just before it becomes the task's program.
#pragma once

#include "model/step.h"

namespace berth::steps {

// Obeys the lines that the prolog prints: "export NAME=VALUE", "unset NAME" and "print TEXT".
// Fails if the prolog does.
void run_task_prolog(const std::string& program, Environment& environment);

// Forks, and returns in the child, which is the task. The parent stays as the task's monitor. It
// waits for the task, and for the task's children if the step says so, runs the epilog, and then
// ends as the task did.
void fork_task_from_monitor(const NodeWork& work, const Environment& environment);

}  // namespace berth::steps
