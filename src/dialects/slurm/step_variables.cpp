// The variables that stand for srun's options. Of two for one option, the later row wins.
#include <algorithm>
#include <array>
#include <span>

#include "base/format.h"
#include "dialects/options/parser.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

struct SrunVariable {
    std::string_view name;
    std::string_view option;
};

// Only a user sets these, or sbatch on the user's behalf. Those of options that berth leaves
// without effect are not listed.
constexpr auto kStepVariables = std::to_array<SrunVariable>({
    {"SLURM_ACCOUNT", "account"},
    {"SLURM_BCAST", "bcast"},
    {"SLURM_BCAST_EXCLUDE", "bcast-exclude"},
    {"SLURM_BURST_BUFFER", "bb"},
    {"SLURM_CLUSTERS", "clusters"},
    {"SLURM_CONSTRAINT", "constraint"},
    {"SLURM_CPU_BIND", "cpu-bind"},
    {"SLURM_DEPENDENCY", "dependency"},
    {"SLURM_DISTRIBUTION", "distribution"},
    {"SLURM_EPILOG", "epilog"},
    {"SLURM_EXACT", "exact"},
    {"SLURM_EXCLUSIVE", "exclusive"},
    {"SLURM_EXPORT_ENV", "export"},
    {"SLURM_EXTERNAL_LAUNCHER", "external-launcher"},
    {"SLURM_GPU_BIND", "gpu-bind"},
    {"SLURM_GRES", "gres"},
    {"SLURM_KILL_BAD_EXIT", "kill-on-bad-exit"},
    {"SLURM_LABELIO", "label"},
    {"SLURM_MPI_TYPE", "mpi"},
    {"SLURM_NO_KILL", "no-kill"},
    {"SLURM_NTASKS_PER_TRES", "ntasks-per-gpu"},
    {"SLURM_NTASKS_PER_GPU", "ntasks-per-gpu"},
    {"SLURM_OPEN_MODE", "open-mode"},
    {"SLURM_OVERCOMMIT", "overcommit"},
    {"SLURM_OVERLAP", "overlap"},
    {"SLURM_PARTITION", "partition"},
    {"SLURM_PROLOG", "prolog"},
    {"SLURM_QOS", "qos"},
    {"SLURM_REMOTE_CWD", "chdir"},
    {"SLURM_RESERVATION", "reservation"},
    {"SLURM_SEND_LIBS", "send-libs"},
    {"SLURM_SIGNAL", "signal"},
    {"SLURM_SRUN_MULTI", "multi-prog"},
    {"SLURM_STDERRMODE", "error"},
    {"SLURM_STDINMODE", "input"},
    {"SLURM_STDOUTMODE", "output"},
    {"SLURM_TASK_EPILOG", "task-epilog"},
    {"SLURM_TASK_PROLOG", "task-prolog"},
    {"SLURM_TIMELIMIT", "time"},
    {"SLURM_TRES_BIND", "tres-bind"},
    {"SLURM_UNBUFFEREDIO", "unbuffered"},
    {"SLURM_WAIT", "wait"},
    {"SLURM_WORKING_DIR", "chdir"},
    {"SRUN_CONTAINER", "container"},
    {"SRUN_CONTAINER_ID", "container-id"},
    {"SRUN_CPUS_PER_TASK", "cpus-per-task"},
    {"SRUN_ERROR", "error"},
    {"SRUN_EXPORT_ENV", "export"},
    {"SRUN_INPUT", "input"},
    {"SRUN_OUTPUT", "output"},
});

// A job sets these too.
constexpr auto kSizeVariables = std::to_array<SrunVariable>({
    {"SLURM_CPUS_PER_GPU", "cpus-per-gpu"},
    {"SLURM_GPUS", "gpus"},
    {"SLURM_GPUS_PER_NODE", "gpus-per-node"},
    {"SLURM_GPUS_PER_SOCKET", "gpus-per-socket"},
    {"SLURM_JOB_NAME", "job-name"},
    {"SLURM_JOB_NUM_NODES", "nodes"},
    {"SLURM_MEM_PER_CPU", "mem-per-cpu"},
    {"SLURM_MEM_PER_GPU", "mem-per-gpu"},
    {"SLURM_MEM_PER_NODE", "mem"},
    {"SLURM_NTASKS_PER_NODE", "ntasks-per-node"},
    {"SLURM_TRES_PER_TASK", "tres-per-task"},
});

// Inside a job, step_needs() reads these itself, and takes them only as far as the step fits.
constexpr auto kNewJobVariables = std::to_array<SrunVariable>({
    {"SLURM_CPUS_PER_TASK", "cpus-per-task"},
    {"SLURM_GPUS_PER_TASK", "gpus-per-task"},
    {"SLURM_NNODES", "nodes"},
    {"SLURM_NPROCS", "ntasks"},
    {"SLURM_NTASKS", "ntasks"},
});

// The option as a word of the command line; empty if the value switches it off.
std::string word_for(const Option& option, const std::string& value) {
    const bool names_a_task = is_among(option.name, {"input", "output", "error"});
    if (value == "0" && !names_a_task) return {};
    if (!option.needs_value() && (!option.takes_value() || is_among(lower(value), {"1", "yes"})))
        return formatted("--{}", option.name);

    // Slurm itself writes this variable as one letter.
    if (option.name == "open-mode" && value.size() == 1)
        return lower(value) == "a" ? "--open-mode=append" : "--open-mode=truncate";
    return formatted("--{}={}", option.name, value);
}

// Memory is asked for in one of three ways, and GPUs for a node in one of two.
bool is_given(const Settings& given, std::string_view option) {
    if (option.starts_with("mem"))
        return given.last_of({"mem", "mem-per-cpu", "mem-per-gpu"}) != nullptr;
    if (option == "gres" || option.starts_with("gpus"))
        return given.last_of({"gres", "gpus", "gpus-per-node", "gpus-per-task"}) != nullptr;
    return given.has(option);
}

Settings under_variables(const Settings& given, std::span<const SrunVariable> rows,
                         const Environment& environment) {
    Settings settings(kSrun);
    for (const auto& [name, option_name] : rows) {
        const std::string value = variable(environment, name);
        const Option* option = value.empty() ? nullptr : kSrun.find(option_name);
        if (option == nullptr || is_given(given, option_name)) continue;

        const std::string word = word_for(*option, value);
        try {
            if (!word.empty()) settings.override_with(parse_command_line(kSrun, {word}).settings);
        } catch (const Failure& failure) {
            failure.error().message += formatted(", and {} asks for it", name);
            throw;
        }
    }
    settings.override_with(given);
    return settings;
}

}  // namespace

Settings with_step_variables(const Settings& command_line, const Environment& environment) {
    return under_variables(command_line, kStepVariables, environment);
}

Settings with_size_variables(const Settings& settings, const Environment& environment,
                             const std::optional<Environment>& of_job) {
    if (!of_job) {
        return under_variables(under_variables(settings, kSizeVariables, environment),
                               kNewJobVariables, environment);
    }

    Environment changed;
    for (const SrunVariable& row : kSizeVariables) {
        const std::string value = variable(environment, row.name);
        if (value != variable(*of_job, row.name)) changed[std::string(row.name)] = value;
    }
    // An enclosing step has set this one to its own shape.
    if (environment.contains("SLURM_STEP_ID")) changed.erase("SLURM_NTASKS_PER_NODE");
    return under_variables(settings, kSizeVariables, changed);
}

}  // namespace berth::slurm
