// The job that srun or salloc makes for itself.
#include <algorithm>
#include <array>

#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

// The starts of the names of the variables that describe a process on a node.
constexpr auto kOnlyOnNodes = std::to_array<std::string_view>({"BERTH_GPU_MEMORY_LIMIT_MB",
                                                               "BERTH_HOSTFILE",
                                                               "BERTH_JOB_FOLDER",
                                                               "BERTH_JOB_TMPDIR",
                                                               "BERTH_NODE",
                                                               "CUDA_",
                                                               "ENVIRONMENT",
                                                               "HOSTNAME",
                                                               "SLURMD_",
                                                               "SLURM_CPUS_ON_NODE",
                                                               "SLURM_GPUS_ON_NODE",
                                                               "SLURM_GTIDS",
                                                               "SLURM_JOB_GID",
                                                               "SLURM_JOB_GPUS",
                                                               "SLURM_JOB_UID",
                                                               "SLURM_JOB_USER",
                                                               "SLURM_LOCALID",
                                                               "SLURM_NODEID",
                                                               "SLURM_PRIO_PROCESS",
                                                               "SLURM_PROCID",
                                                               "SLURM_SHARDS_ON_NODE",
                                                               "SLURM_TASK_PID",
                                                               "SLURM_TOPOLOGY_",
                                                               "TMPDIR"});

}  // namespace

Settings allocation_for(const Settings& settings) {
    Settings job(kSbatch);
    for (const Setting& setting : settings.all()) {
        const std::string_view name = setting.option->name;
        const bool is_the_steps =
            &settings.grammar() == &kSrun && is_among(name, {"input", "output", "error"});
        if (kSbatch.find(name) == setting.option && !is_the_steps) job.add(setting);
    }
    return job;
}

Environment allocation_variables(const steps::JobFacts& facts) {
    Environment variables = facts.variables;
    std::erase_if(variables, [](const auto& entry) {
        return std::ranges::any_of(
            kOnlyOnNodes, [&](std::string_view name) { return entry.first.starts_with(name); });
    });
    return variables;
}

void add_missing_job_variables(const Ticket& ticket, Environment& environment) {
    if (ticket.view.spec().dialect == Dialect::slurm) return;
    environment.merge(runtime({.view = ticket.view, .cluster = ticket.cluster}, {}).variables);
}

}  // namespace berth::slurm
