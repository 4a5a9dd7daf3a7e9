// srun's step in the job that it has found or made, with what srun does on its own host before and
// after: it reads the files that its options name, copies the program, and runs a prolog and an
// epilog.
#pragma once

#include "dialects/slurm/step.h"
#include "steps/client/step_run.h"

namespace berth::cli {

// The commands of --multi-prog's file; none without that option. `folder` is where srun was called.
std::vector<slurm::TaskCommand> read_task_commands(const Settings& settings, const Strings& words,
                                                   const std::string& folder);

// Waits for the step's CPUs and GPUs, and runs it.
steps::StepResult run_srun_step(steps::JobConnection& job_connection, slurm::StepCall call,
                                const std::string& folder, bool display);

}  // namespace berth::cli
