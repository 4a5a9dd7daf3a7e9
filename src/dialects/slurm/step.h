// srun and salloc: from their settings to a job, to a step's needs, and to what each task is told.
#pragma once

#include <string>

#include "base/index_set.h"
#include "dialects/common/draft.h"
#include "protocol/messages/steps.h"

namespace berth::slurm {

// A line of the file that --multi-prog names.
struct TaskCommand {
    std::vector<IndexRange> ranks;  // none for "*", which stands for all the rest
    Strings words;                  // %t is the task's rank, and %o its place among `ranks`
};

// One call of srun, in the job that it has found or made.
struct StepCall {
    Settings settings;
    const JobView& view;
    Program program;  // `arguments` is the whole command
    Environment environment;
    bool made_the_job = false;  // so the job is the step's own size, and has its limit and exports
    bool terminal = false;
    std::vector<TaskCommand> commands;  // with --multi-prog
    std::string mpi_default;            // the site's
    bool program_uses_mpi = false;      // as far as its files tell
};

// step_needs.cpp
// Whether the step is mpirun's daemons. They start the ranks themselves, so they need all of the
// job's resources.
bool starts_mpi_daemons(const StepCall& call);
// Whether --nodelist gives each task's node in turn.
bool is_arbitrary(const Settings& settings);
// The shards or the MPS percentage that the step names, or else its job's. Steps do not divide the
// job's share among them. Refuses more than the job has.
std::optional<PhrasedShare> gpu_share_of_step(const StepCall& call);
Distribution parse_step_distribution(std::string_view text);
StepNeeds step_needs(const StepCall& call, Strings& warnings);
// How long --immediate lets srun or salloc wait.
std::optional<Seconds> timeout_of(const Settings& settings);

// step_variables.cpp
// Adds the options that srun reads from variables. The command line wins over them.
Settings with_step_variables(const Settings& command_line, const Environment& environment);
// The same for the variables that a job sets too, such as SLURM_MEM_PER_NODE. In a job, one counts
// only if its value differs from that in `of_job`, which means that the user has set it.
Settings with_size_variables(const Settings& settings, const Environment& environment,
                             const std::optional<Environment>& of_job);

// step_commands.cpp
// Reads the text of a --multi-prog file. A failure has the line.
std::vector<TaskCommand> parse_task_commands(std::string_view text);
// How many tasks the ranks that are named by number call for.
int tasks_named_in(const std::vector<TaskCommand>& commands);
// The command of each of the step's tasks, by rank. `more` follows each command's own words.
std::vector<Strings> commands_by_rank(const std::vector<TaskCommand>& commands, int tasks,
                                      const Strings& more);

// step_cpu_binding.cpp
struct CpuBinding {
    bool by_task = false;               // each task gets its own part of the step's CPUs
    std::vector<std::vector<int>> map;  // or else these CPUs, for each task in turn
    bool is_verbose = false;
};
CpuBinding parse_cpu_binding(std::string_view text);
// The kernel's numbers of the CPUs for the node's task number `local`. None leaves it unbound.
std::vector<int> bind_cpus(const CpuBinding& binding, const NodeAllocation& node_allocation,
                           const StepShare& share, int cpus_per_task, int local);
// What --cpu-bind=verbose prints.
std::string describe_cpu_binding(const StepPlan& plan, const Allocation& allocation);

// step_plan.cpp
void check_oom_kill_step(const Settings& settings);
// Whether plan_step() will go by `program_uses_mpi`, which takes some reading to find out.
bool goes_by_program(const StepCall& call, const StepNeeds& needs);
// The option for which the job's step server must be at ServerLevel::task_options; empty if none.
std::string option_for_newer_server(const StepCall& call);
// Fails on any value that plan_step() would fail on, so that no job is queued for a step that
// cannot run.
void check_step_options(const Settings& settings);
StepPlan plan_step(const StepCall& call, const StepNeeds& needs, const Grant& grant);

// step_replies.cpp
std::string describe_task_exit(const std::string& node, const IndexSet& ranks, ExitStatus status);
std::string describe_step_abort(const JobView& view, int step, Cause cause, Instant now);
// Slurm's line for a step that cannot be made; may be empty.
std::string describe_step_refusal(const JobView& view, const Error& error);

// step_tools.cpp
extern const Grammar kSattach;
extern const Grammar kSbcast;
// Adds the options that sbcast reads from variables.
Settings with_sbcast_variables(const Settings& command_line, const Environment& environment);
// For --send-libs: "yes", "no", and the like. With no value it is yes.
bool parse_yes_or_no(std::string_view text);
// What `sattach --layout` prints.
std::string describe_layout(const Grant& grant, const Allocation& allocation);

// allocation.cpp
// The sbatch settings of a job that can hold this srun or salloc.
Settings allocation_for(const Settings& settings);
// What a command outside the job's nodes is told of it.
Environment allocation_variables(const steps::JobFacts& facts);
// So that srun works in a job of any dialect.
void add_missing_job_variables(const Ticket& ticket, Environment& environment);

}  // namespace berth::slurm
