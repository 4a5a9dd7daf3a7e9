#include "dialects/common/runtime.h"

#include "base/paths.h"
#include "dialects/common/exports.h"
#include "dialects/common/launchers.h"
#include "dialects/lsf/lsf.h"
#include "dialects/native/native.h"
#include "dialects/pbs/pbs.h"
#include "dialects/slurm/slurm.h"

namespace berth {
namespace {

Runtime dialect_runtime(const Launch& launch, const Surroundings& surroundings) {
    switch (launch.view.spec().dialect) {
    case Dialect::slurm: return slurm::runtime(launch, surroundings);
    case Dialect::pbs: return pbs::runtime(launch, surroundings);
    case Dialect::lsf: return lsf::runtime(launch, surroundings);
    case Dialect::berth: break;
    }
    return native::runtime(launch);
}

}  // namespace

Runtime render_runtime(const Launch& launch, const Surroundings& surroundings) {
    const Job& job = launch.view.job;
    Runtime runtime = dialect_runtime(launch, surroundings);
    if (const Streams& streams = launch.view.spec().streams; streams.kept_by_berth) {
        const std::string stem = surroundings.output_folder + "/" + job.ref().text();
        runtime.output = {stem + ".out"};
        if (!streams.joined && streams.error.empty()) runtime.error = {stem + ".err"};
    }
    if (runtime.input.empty()) runtime.input = "/dev/null";

    Strings devices;
    for (const Gpu& gpu : launch.node_allocation().gpus) {
        devices.push_back(surroundings.sees_only_its_gpus ? std::to_string(devices.size())
                                                          : gpu.cuda_name);
    }
    // Empty hides every GPU, where unset would show them all.
    runtime.of_node["CUDA_VISIBLE_DEVICES"] = join(devices, ",");
    runtime.variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    runtime.variables["TMPDIR"] = runtime.of_node[kTmpFolderVariable] = surroundings.tmp_folder;
    runtime.of_node[kJobFolderVariable] = surroundings.job_folder;

    runtime.defaults.merge(site_defaults(launch.site_environment, placeholders_of(launch)));
    add_rendezvous(launch, surroundings, runtime);
    runtime.variables["BERTH_JOB_ID"] = job.ref().text();
    if (!job.tasks.empty())
        runtime.variables["BERTH_ARRAY_INDEX"] = std::to_string(job.tasks.first());
    return runtime;
}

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

std::string ending_notice(const JobView& view, Cause cause, Instant now) {
    switch (view.spec().dialect) {
    case Dialect::slurm: return slurm::ending_notice(view, cause, now);
    case Dialect::pbs: return pbs::ending_notice(view, cause, now);
    case Dialect::lsf: return lsf::ending_notice(cause);
    case Dialect::berth: break;
    }
    return {};
}

std::string job_report(const JobView& view, std::string_view cluster, std::string_view script) {
    return view.spec().dialect == Dialect::lsf ? lsf::job_report(view, cluster, script) : "";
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
