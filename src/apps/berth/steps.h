// What the commands that start steps share.
#pragma once

#include "client/connection/cluster.h"
#include "steps/client/step_run.h"

namespace berth {

// The job that this command runs in, if any.
std::optional<JobConnection> surrounding_job();
JobConnection enter_job(Cluster& cluster, const JobRef& job);
// `words`, with this command's folder, umask and limits.
Program program_here(Strings words);
// Someone who attaches without a display can still have the terminal.
bool forwards_display(const Session& session);

// srun.cpp
// The step for which srun made the job that `job_connection` holds.
StepResult run_srun_session(JobConnection& job_connection);

}  // namespace berth
