// A PBS job's variables, node file and file names.
#include <algorithm>
#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/launchers.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

// `letter` is 'o' for stdout and 'e' for stderr.
Destination destination(const Launch& launch, std::string_view typed, bool stays_in_folder,
                        char letter) {
    const JobSpec& spec = launch.view.spec();
    const Job& job = launch.view.job;
    const std::string index = job.tasks.empty() ? "" : std::to_string(job.tasks.first());
    if (typed.empty() || stays_in_folder) {
        const std::string name = formatted("{}.{}{}{}{}", spec.name, letter, job.submission,
                                           index.empty() ? "" : ".", index);
        return {resolve_path(
            stays_in_folder ? start_folder(launch.view, launch.cluster) : spec.submit_folder,
            name)};
    }

    const auto [host, remote_path, has_colon] = cut(typed, ':');
    const bool has_host = has_colon && !contains(host, "/");
    const std::string folder =
        has_host ? variable(launch.payload.environment, "HOME") : spec.submit_folder;
    const std::string path = resolve_path(folder, has_host ? remote_path : typed);
    return {index.empty() ? path : replaced(path, "^array_index^", index),
            job_id(job.ref(), false, launch.cluster) + (letter == 'o' ? ".OU" : ".ER")};
}

// The cluster's hosts share their users' files, so only another host needs scp.
bool is_in_cluster(std::string_view host, const Launch& launch) {
    const std::string_view name = cut(host, '.').before;
    return host == launch.cluster ||
           is_among(name, {launch.cluster, launch.view.spec().submit_host, "localhost"}) ||
           is_among(name, nodes_of(launch.view.job.attempt.allocation));
}

std::vector<FileTransfer> transfers_of(const Launch& launch, const std::string& folder) {
    const IndexSet& tasks = launch.view.job.tasks;
    const auto with_index = [&](const std::string& path) {
        return tasks.empty() ? path
                             : replaced(path, "^array_index^", std::to_string(tasks.first()));
    };

    std::vector<FileTransfer> transfers = launch.view.spec().staging.transfers;
    for (FileTransfer& transfer : transfers) {
        transfer.job_path = resolve_path(folder, with_index(transfer.job_path));
        transfer.storage_path = with_index(transfer.storage_path);
        if (!is_in_cluster(transfer.storage_host, launch)) continue;
        transfer.storage_host.clear();
        transfer.storage_path =
            resolve_path(variable(launch.payload.environment, "HOME"), transfer.storage_path);
    }
    return transfers;
}

Environment variables(const Launch& launch, const Surroundings& surroundings) {
    const JobSpec& spec = launch.view.spec();
    const Job& job = launch.view.job;
    const std::string threads = std::to_string(
        spec.resources.phrasing.threads.value_or(spec.resources.chunks.front().cpus));
    Environment environment{
        {"NCPUS", threads},
        {"OMP_NUM_THREADS", threads},
        {"PBS_ENVIRONMENT", spec.session ? "PBS_INTERACTIVE" : "PBS_BATCH"},
        {"PBS_JOBDIR", start_folder(launch.view, launch.cluster)},
        {"PBS_JOBID", job_id(job.ref(), false, launch.cluster)},
        {"PBS_JOBNAME", spec.name},
        {"PBS_NODEFILE", surroundings.job_folder + "/nodes"},
        {"PBS_NP", std::to_string(spec.resources.tasks())},
        {"PBS_NUM_NODES", std::to_string(job.attempt.allocation.size())},
        {"PBS_NUM_PPN", std::to_string(job.attempt.allocation.front().tasks)},
        {"PBS_O_HOST", spec.submit_host},
        {"PBS_O_QUEUE", spec.queue},
        {"PBS_O_SYSTEM", "Linux"},
        {"PBS_O_WORKDIR", spec.submit_folder},
        {"PBS_QUEUE", spec.queue},
        {"PBS_TASKNUM", "1"},
    };
    if (!spec.session) environment["ENVIRONMENT"] = "BATCH";
    if (!spec.account.empty()) environment["PBS_ACCOUNT"] = spec.account;
    if (!job.tasks.empty()) {
        environment["PBS_ARRAY_INDEX"] = environment["PBS_ARRAYID"] =
            std::to_string(job.tasks.first());
        environment["PBS_ARRAY_ID"] = job_id({.id = job.submission}, true, launch.cluster);
    }
    return environment;
}

}  // namespace

std::string start_folder(const JobView& view, std::string_view server) {
    const JobSpec& spec = view.spec();
    if (!spec.staging.uses_sandbox || spec.session) return spec.program.folder;
    return resolve_path(spec.program.folder,
                        formatted("pbs.{}.x8z", job_id(view.job.ref(), false, server)));
}

Runtime runtime(const Launch& launch, const Surroundings& surroundings) {
    const JobSpec& spec = launch.view.spec();
    const Streams& streams = spec.streams;
    Runtime runtime{.variables = variables(launch, surroundings),
                    .of_node = {{"PBS_NODENUM", std::to_string(launch.part)}},
                    .folder = start_folder(launch.view, launch.cluster)};
    runtime.transfers = transfers_of(launch, runtime.folder);
    if (runtime.folder != spec.program.folder) runtime.private_folders = {runtime.folder};
    configure_open_mpi(surroundings, runtime);
    runtime.files[runtime.variables["PBS_NODEFILE"]] =
        host_per_task(launch.view.job.attempt.allocation, '\n');

    std::string gpus;
    for (const NodeAllocation& node_allocation : launch.view.job.attempt.allocation) {
        for (const Gpu& gpu : node_allocation.gpus)
            gpus += formatted("{}-gpu{}\n", node_allocation.node, gpu.index);
    }
    if (!gpus.empty()) {
        const std::string path = surroundings.job_folder + "/gpus";
        runtime.variables["PBS_GPUFILE"] = path;
        runtime.files[path] = gpus;
    }

    const Destination output =
        destination(launch, streams.output, streams.output_stays_in_folder, 'o');
    const Destination error =
        destination(launch, streams.error, streams.error_stays_in_folder, 'e');
    runtime.output = streams.joined_into_error ? error : output;
    if (!streams.joined) runtime.error = error;
    return runtime;
}

Environment task_variables(int line, int number) {
    // The script is task 1.
    return {{"PBS_VNODENUM", std::to_string(line)}, {"PBS_TASKNUM", std::to_string(number + 2)}};
}

std::string ending_notice(const JobView& view, Cause cause, Instant now) {
    const Outcome outcome = view.job.outcome.value_or(Outcome{});
    const Limits& limits = view.spec().limits;
    if (outcome.reason == EndReason::cpu_time_limit) {
        return formatted("=>> PBS: job killed: cput {} exceeded limit {}\n",
                         std::chrono::ceil<Seconds>(outcome.cpu_time).count(),
                         limits.cpu_time.count());
    }
    if (outcome.reason == EndReason::virtual_memory_limit)
        return formatted("=>> PBS: job killed: vmem exceeded limit {}kb\n",
                         limits.virtual_memory * 1024);
    if (outcome.reason == EndReason::gpu_memory_limit)
        return "=>> PBS: job killed: GPU memory exceeded its share\n";
    if (cause == Cause::out_of_memory) {
        return formatted("=>> PBS: job killed: mem exceeded limit {}kb\n",
                         view.job.attempt.allocation.front().memory * 1024);
    }
    if (cause != Cause::time_limit) return {};
    return formatted("=>> PBS: job killed: walltime {} exceeded limit {}\n",
                     view.job.elapsed(now).count(),
                     view.spec().time_limit.value_or(Seconds{0}).count());
}

}  // namespace berth::pbs
