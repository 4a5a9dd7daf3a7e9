#include "dialects/common/runtime.h"

#include "base/paths.h"
#include "dialects/common/exports.h"

namespace berth {

Placeholders placeholders_of(const Launch& launch) {
    const std::vector<Gpu>& gpus = launch.node_allocation().gpus;
    return {launch.view.submission->owner.name, launch.view.spec().account,
            variable(launch.payload.environment, "HOME"),
            gpus.empty() ? launch.target.gpu.capability : gpus.front().capability};
}

bool is_bourne_shell(const Strings& interpreter) {
    for (const auto& word : items(join(interpreter, " "), " ")) {
        if (base_name(word) != "env" && !word.starts_with('-'))
            return is_among(base_name(word), {"sh", "bash", "dash", "ksh", "zsh"});
    }
    return false;
}

Environment job_variables(const Runtime& runtime, const Environment& given) {
    Environment variables = runtime.of_node;
    variables.insert(runtime.variables.begin(), runtime.variables.end());

    Strings defaulted;
    for (const auto& [name, value] : runtime.defaults) {
        if (!variable(given, name).empty()) continue;
        variables[name] = value;
        defaulted.push_back(name);
    }
    variables[kDefaultsVariable] = join(defaulted, ",");
    return variables;
}

Strings script_command(const Program& program, const Environment& environment) {
    Strings words = program.interpreter;
    if (words.empty()) words = {""};
    words.push_back(variable(environment, kJobFolderVariable) + "/script");
    words.insert(words.end(), program.arguments.begin(), program.arguments.end());
    return words;
}

std::string host_per_task(const Allocation& allocation, char separator) {
    std::string text;
    for (const NodeAllocation& node_allocation : allocation) {
        for (int task = 0; task < node_allocation.tasks; ++task)
            text.append(node_allocation.node).push_back(separator);
    }
    return text;
}

std::string gpu_indices(const NodeAllocation& node_allocation) {
    Strings indices;
    for (const Gpu& gpu : node_allocation.gpus) indices.push_back(std::to_string(gpu.index));
    return join(indices, ",");
}

}  // namespace berth
