#include "dialects/common/exports.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "dialects/common/launchers.h"

namespace berth {
namespace {

constexpr auto kJobPrefixes = std::to_array<std::string_view>(
    {"SLURM_", "SLURMD_", "PBS_", "LSB_", "LS_SUBCWD", "LS_JOBPID", "BERTH_JOB_", "BERTH_ARRAY_",
     "BERTH_HEAD_", "BERTH_NODE", "BERTH_NUM_NODES", "BERTH_HOSTFILE", "BERTH_GPU_MEMORY_LIMIT_MB",
     "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"});

// These have such a prefix, but are the user's own settings for the commands.
bool is_input_variable(std::string_view name) {
    return name.starts_with("LSB_DEFAULT") ||
           is_among(name, {"PBS_DEFAULT", "PBS_DPREFIX", "LSB_BJOBS_FORMAT", "LSB_BQUEUES_FORMAT",
                           "LSB_BHOSTS_FORMAT", "LSB_BHIST_HOURS", "SLURM_CLUSTERS", "SLURM_CONF",
                           "SLURM_EXIT_ERROR", "SLURM_EXIT_IMMEDIATE", "SLURM_TIME_FORMAT"});
}

bool describes_a_job(const Environment& environment) {
    return std::ranges::any_of(
        Strings{"BERTH_JOB_ID", "SLURM_JOB_ID", "SLURM_JOBID", "SLURM_JOB_NODELIST"},
        [&](const std::string& name) { return environment.contains(name); });
}

}  // namespace

Environment inherited_environment(const Origin& origin) {
    Environment environment = origin.environment;
    for (const auto& name : items(variable(environment, kDefaultsVariable)))
        environment.erase(name);
    if (environment.contains("PBS_JOBID")) {
        for (const char* name : {"NCPUS", "OMP_NUM_THREADS"}) environment.erase(name);
    }

    // Outside a job, Slurm's variables are the user's own settings for srun.
    const bool is_in_a_job = describes_a_job(environment);
    if (is_in_a_job) {
        for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"})
            environment.erase(name);
    }
    std::erase_if(environment, [&](const auto& entry) {
        const auto starts = [&](std::string_view prefix) {
            return entry.first.starts_with(prefix);
        };
        if (starts("SLURM_") && !is_in_a_job) return false;
        return (std::ranges::any_of(kJobPrefixes, starts) && !is_input_variable(entry.first)) ||
               is_pmi_variable(entry.first) ||
               (entry.first == "ENVIRONMENT" && entry.second == "BATCH");
    });
    return environment;
}

Environment fresh_environment(const Origin& origin) { return {{"HOME", origin.home}}; }

Strings split_quoted_list(std::string_view list) {
    Strings parts{""};
    char quote = 0;
    for (std::size_t at = 0; at < list.size(); ++at) {
        const char c = list[at];
        const bool opens =
            (c == '"' || c == '\'') && list.find(c, at + 1) != std::string_view::npos;
        if (quote != 0 ? c == quote : opens) {
            quote = quote == 0 ? c : '\0';
        } else if (c == ',' && quote == 0) {
            parts.emplace_back();
        } else if (c != ' ' || !parts.back().empty()) {
            parts.back() += c;
        }
    }
    std::erase(parts, "");
    return parts;
}

void export_variable(std::string_view item, Place place, const Origin& origin, Draft& draft) {
    const auto [name, value, has_value] = cut(item, '=');
    if (name.empty()) {
        fail(Code::bad_value, in_quotes(item) + " names no variable", "write NAME or NAME=VALUE");
    }

    draft.passed.emplace_back(item);
    if (has_value || origin.environment.contains(name)) {
        draft.payload.environment[std::string(name)] =
            has_value ? std::string(value) : variable(origin.environment, name);
        return;
    }
    draft.warn(RuleId::unset_variable, place,
               formatted("{} is to be passed to the job, but it is not set", in_quotes(name)),
               formatted("export it first, or write {}=VALUE", name));
}

}  // namespace berth
