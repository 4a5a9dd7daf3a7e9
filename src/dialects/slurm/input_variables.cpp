// The variables that stand for options, for every command but srun.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

struct InputVariable {
    std::string_view command;
    std::string_view name;
    std::string_view option;
};

// Left out are the variables for options that have no effect, and those for a listing's format,
// which other options replace too. Of two for one option, the later wins.
constexpr auto kInputVariables = std::to_array<InputVariable>({
    {"sbatch", "SLURM_CLUSTERS", "clusters"},
    {"sbatch", "SBATCH_ACCOUNT", "account"},
    {"sbatch", "SBATCH_ARRAY_INX", "array"},
    {"sbatch", "SBATCH_BURST_BUFFER", "bb"},
    {"sbatch", "SBATCH_CLUSTERS", "clusters"},
    {"sbatch", "SBATCH_CONSTRAINT", "constraint"},
    {"sbatch", "SBATCH_CONTAINER", "container"},
    {"sbatch", "SBATCH_CONTAINER_ID", "container-id"},
    {"sbatch", "SBATCH_CPUS_PER_GPU", "cpus-per-gpu"},
    {"sbatch", "SBATCH_DISTRIBUTION", "distribution"},
    {"sbatch", "SBATCH_ERROR", "error"},
    {"sbatch", "SBATCH_EXCLUSIVE", "exclusive"},
    {"sbatch", "SBATCH_EXPORT", "export"},
    {"sbatch", "SBATCH_GET_USER_ENV", "get-user-env"},
    {"sbatch", "SBATCH_GPU_BIND", "gpu-bind"},
    {"sbatch", "SBATCH_GPUS", "gpus"},
    {"sbatch", "SBATCH_GPUS_PER_NODE", "gpus-per-node"},
    {"sbatch", "SBATCH_GPUS_PER_TASK", "gpus-per-task"},
    {"sbatch", "SBATCH_GRES", "gres"},
    {"sbatch", "SBATCH_IGNORE_PBS", "ignore-pbs"},
    {"sbatch", "SBATCH_INPUT", "input"},
    {"sbatch", "SBATCH_JOB_NAME", "job-name"},
    {"sbatch", "SBATCH_MEM_PER_CPU", "mem-per-cpu"},
    {"sbatch", "SBATCH_MEM_PER_GPU", "mem-per-gpu"},
    {"sbatch", "SBATCH_MEM_PER_NODE", "mem"},
    {"sbatch", "SBATCH_NO_KILL", "no-kill"},
    {"sbatch", "SBATCH_NO_REQUEUE", "no-requeue"},
    {"sbatch", "SBATCH_OPEN_MODE", "open-mode"},
    {"sbatch", "SBATCH_OUTPUT", "output"},
    {"sbatch", "SBATCH_OVERCOMMIT", "overcommit"},
    {"sbatch", "SBATCH_PARTITION", "partition"},
    {"sbatch", "SBATCH_QOS", "qos"},
    {"sbatch", "SBATCH_REQUEUE", "requeue"},
    {"sbatch", "SBATCH_RESERVATION", "reservation"},
    {"sbatch", "SBATCH_RUNTIME", "runtime"},
    {"sbatch", "SBATCH_SIGNAL", "signal"},
    {"sbatch", "SBATCH_TIMELIMIT", "time"},
    {"sbatch", "SBATCH_TRES_BIND", "tres-bind"},
    {"sbatch", "SBATCH_TRES_PER_TASK", "tres-per-task"},
    {"sbatch", "SBATCH_WAIT", "wait"},
    {"sbatch", "SBATCH_WCKEY", "wckey"},
    {"salloc", "SALLOC_ACCOUNT", "account"},
    {"salloc", "SALLOC_BURST_BUFFER", "bb"},
    {"salloc", "SALLOC_CLUSTERS", "clusters"},
    {"salloc", "SALLOC_CONSTRAINT", "constraint"},
    {"salloc", "SALLOC_CONTAINER", "container"},
    {"salloc", "SALLOC_CONTAINER_ID", "container-id"},
    {"salloc", "SALLOC_CPUS_PER_GPU", "cpus-per-gpu"},
    {"salloc", "SALLOC_EXCLUSIVE", "exclusive"},
    {"salloc", "SALLOC_GPU_BIND", "gpu-bind"},
    {"salloc", "SALLOC_GPUS", "gpus"},
    {"salloc", "SALLOC_GPUS_PER_NODE", "gpus-per-node"},
    {"salloc", "SALLOC_GPUS_PER_TASK", "gpus-per-task"},
    {"salloc", "SALLOC_GRES", "gres"},
    {"salloc", "SALLOC_IMMEDIATE", "immediate"},
    {"salloc", "SALLOC_KILL_CMD", "kill-command"},
    {"salloc", "SALLOC_MEM_PER_CPU", "mem-per-cpu"},
    {"salloc", "SALLOC_MEM_PER_GPU", "mem-per-gpu"},
    {"salloc", "SALLOC_MEM_PER_NODE", "mem"},
    {"salloc", "SALLOC_NO_KILL", "no-kill"},
    {"salloc", "SALLOC_OVERCOMMIT", "overcommit"},
    {"salloc", "SALLOC_PARTITION", "partition"},
    {"salloc", "SALLOC_QOS", "qos"},
    {"salloc", "SALLOC_RESERVATION", "reservation"},
    {"salloc", "SALLOC_RUNTIME", "runtime"},
    {"salloc", "SALLOC_SIGNAL", "signal"},
    {"salloc", "SALLOC_TIMELIMIT", "time"},
    {"salloc", "SALLOC_TRES_BIND", "tres-bind"},
    {"salloc", "SALLOC_TRES_PER_TASK", "tres-per-task"},
    {"squeue", "SLURM_CLUSTERS", "clusters"},
    {"squeue", "SQUEUE_ACCOUNT", "account"},
    {"squeue", "SQUEUE_ARRAY", "array"},
    {"squeue", "SQUEUE_LICENSES", "licenses"},
    {"squeue", "SQUEUE_NAMES", "name"},
    {"squeue", "SQUEUE_PARTITION", "partition"},
    {"squeue", "SQUEUE_PRIORITY", "priority"},
    {"squeue", "SQUEUE_QOS", "qos"},
    {"squeue", "SQUEUE_SORT", "sort"},
    {"squeue", "SQUEUE_STATES", "states"},
    {"squeue", "SQUEUE_USERS", "user"},
    {"scancel", "SLURM_CLUSTERS", "clusters"},
    {"scancel", "SCANCEL_ACCOUNT", "account"},
    {"scancel", "SCANCEL_BATCH", "batch"},
    {"scancel", "SCANCEL_CRON", "cron"},
    {"scancel", "SCANCEL_FULL", "full"},
    {"scancel", "SCANCEL_INTERACTIVE", "interactive"},
    {"scancel", "SCANCEL_NAME", "name"},
    {"scancel", "SCANCEL_PARTITION", "partition"},
    {"scancel", "SCANCEL_QOS", "qos"},
    {"scancel", "SCANCEL_STATE", "states"},
    {"scancel", "SCANCEL_USER", "user"},
    {"scancel", "SCANCEL_WCKEY", "wckey"},
    {"sinfo", "SLURM_CLUSTERS", "clusters"},
    {"sinfo", "SINFO_PARTITION", "partition"},
    {"sinfo", "SINFO_SORT", "sort"},
    {"scontrol", "SLURM_CLUSTERS", "clusters"},
    {"sprio", "SLURM_CLUSTERS", "clusters"},
    {"sreport", "SREPORT_CLUSTER", "cluster"},
    {"sreport", "SREPORT_TRES", "tres"},
});

bool means_no(std::string_view value) { return is_among(lower(value), {"0", "f", "false", "no"}); }

}  // namespace

Settings settings_from_variables(const Grammar& grammar, const Environment& environment) {
    Settings settings(grammar);
    for (const auto& [command, name, option_name] : kInputVariables) {
        if (command != grammar.command) continue;
        const std::string value = variable(environment, name);
        const Option& option = *grammar.find(option_name);
        if (value.empty() || (!option.takes_value() && means_no(value))) continue;
        if (option.support == Support::refused) {
            fail(Code::unsupported,
                 formatted("{} stands for --{}, which is not supported", name, option.name),
                 formatted("run: unset {}", name));
        }
        settings.add(option_name, value);
    }
    return settings;
}

Settings with_input_variables(const Settings& command_line, const Environment& environment) {
    const Settings from_variables = settings_from_variables(command_line.grammar(), environment);
    Settings settings(command_line.grammar());
    for (const Setting& setting : from_variables.all()) {
        // An option that takes a list would otherwise have the items of both.
        if (!command_line.has(setting.option->name)) settings.add(setting);
    }
    settings.override_with(command_line);
    return settings;
}

std::string_view input_variable_of(std::string_view option) {
    std::string_view name;
    for (const InputVariable& input : kInputVariables) {
        if (input.command == "sbatch" && input.option == option) name = input.name;
    }
    return name;
}

}  // namespace berth::slurm
