// What the commands that start steps share.
#pragma once

#include "client/connection/cluster.h"
#include "dialects/common/dialect.h"
#include "dialects/options/settings.h"
#include "steps/client/step_run.h"

namespace berth::cli {

// The job that this command runs in, if any.
std::optional<steps::JobConnection> surrounding_job();
steps::JobConnection enter_job(BerthCluster& cluster, const JobRef& job);
// From inside that job, this needs no daemon.
steps::JobConnection connect_to_job(BerthCluster& cluster, const JobRef& job);

// "12" or "12.0".
struct StepName {
    JobRef job;
    std::optional<int> step;
};
StepName parse_step_name(std::string_view text);

// The exit code for a failure of srun, sattach or sbcast itself: $SLURM_EXIT_ERROR, or `usual`.
int own_failure_code(int usual);
// For sattach and sbcast, whose failures berth words itself.
Refusal step_tool_refusal(std::string_view command, const Error& error);

// The position, among the job's nodes, of the node that --node names. By default it is the first.
std::size_t chosen_part(const steps::JobConnection& job_connection, const Settings& settings);
// `words`, with this command's folder, umask and limits.
Program program_here(Strings words);
// Someone who attaches without a display can still have the terminal.
bool forwards_display(const Session& session);

// srun.cpp
// The step for which srun made the job that `job_connection` holds.
steps::StepResult run_srun_session(steps::JobConnection& job_connection);

}  // namespace berth::cli
