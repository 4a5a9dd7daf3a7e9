// srun and salloc: from their settings to a job, to a step's needs, and to what each task is told.
#pragma once

#include <string>

#include "base/index_set.h"
#include "dialects/common/draft.h"
#include "protocol/messages/steps.h"

namespace berth::slurm {

// One call of srun, in the job that it has found or made.
struct StepCall {
    Settings settings;
    const JobView& view;
    Program program;  // `arguments` is the whole command
    Environment environment;
    bool made_the_job = false;  // so the job is the step's own size, and has its limit and exports
    bool terminal = false;
};

// step_needs.cpp
// Whether the step is mpirun's daemons. They start the ranks themselves, so they need all of the
// job's resources.
bool starts_mpi_daemons(const StepCall& call);
// Adds the options that srun reads from variables.
Settings with_step_variables(const Settings& command_line, const Environment& environment);
StepNeeds step_needs(const StepCall& call, Strings& warnings);
// How long --immediate lets srun or salloc wait.
std::optional<Seconds> timeout_of(const Settings& settings);

// step_plan.cpp
// Fails on any value that plan_step() would fail on, so that no job is queued for a step that
// cannot run.
void check_step_options(const Settings& settings);
StepPlan plan_step(const StepCall& call, const StepNeeds& needs, const Grant& grant);

// step_replies.cpp
std::string describe_task_exit(const std::string& node, const IndexSet& ranks, ExitStatus status);
std::string describe_step_abort(const JobView& view, int step, Cause cause, Instant now);
// Slurm's line for a step that cannot be made; may be empty.
std::string describe_step_refusal(const JobView& view, const Error& error);

// allocation.cpp
// The sbatch settings of a job that can hold this srun or salloc.
Settings allocation_for(const Settings& settings);
// What a command outside the job's nodes is told of it.
Environment allocation_variables(const steps::JobFacts& facts);
// So that srun works in a job of any dialect.
void add_missing_job_variables(const Ticket& ticket, Environment& environment);

}  // namespace berth::slurm
