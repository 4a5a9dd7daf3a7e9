#include "dialects/common/revision.h"

#include <algorithm>

namespace berth {
namespace {

// Turns the chunks' GPUs and memory into amounts per host, so that they survive when the chunks are
// cut anew.
void move_out_of_chunks(Resources& resources, const NewShape& wanted) {
    int gpus = 0;
    Mib memory = 0;
    for (const Chunk& chunk : resources.chunks) {
        gpus += chunk.count * chunk.gpus;
        memory += chunk.count * chunk.memory;
    }
    if (resources.phrasing.gpus_per_task || resources.phrasing.gpus) gpus = 0;
    if (gpus == 0 && memory == 0) return;

    const auto hosts = resources.hosts();
    if (!hosts && !wanted.nodes) {
        fail(Code::unsupported,
             "the job's GPUs or memory are tied to its tasks, which may be on any nodes",
             "give a number of nodes as well, or submit the job anew");
    }

    const int before = hosts.value_or(wanted.nodes.value_or(1));
    resources.gpus_per_host += divide_up(gpus, before);
    resources.memory_per_host += (memory + before - 1) / before;
    resources.spread = Spread::scatter;
}

// Divides `total` GPUs among the chunks, as evenly as it can. Slurm's --gpus stays a total when the
// job changes shape.
void deal_out_gpus(Resources& resources, int total) {
    const int pieces = resources.pieces();
    int extra = total % pieces;
    for (Chunk chunk : std::exchange(resources.chunks, {})) {
        chunk.gpus = total / pieces;
        Chunk larger = chunk;
        larger.count = std::min(extra, chunk.count);
        ++larger.gpus;
        extra -= larger.count;
        chunk.count -= larger.count;
        for (const Chunk& part : {larger, chunk}) {
            if (part.count > 0) resources.chunks.push_back(part);
        }
    }
}

// Makes a chunk for each node, or for each task if `nodes` is 0.
void cut_into_chunks(Resources& resources, int tasks, int nodes, int cpus) {
    const GpuKind kind = resources.chunks.front().gpu_kind;
    const int pieces = nodes > 0 ? nodes : tasks;
    resources.spread = nodes > 0 ? Spread::scatter : Spread::free;
    if (nodes > 1) resources.most_hosts = 0;
    resources.chunks.clear();
    for (const int extra : {1, 0}) {
        const int size = (tasks / pieces) + extra;
        const int count = extra == 1 ? tasks % pieces : pieces - (tasks % pieces);
        if (count == 0) continue;
        resources.chunks.push_back(
            {.count = count,
             .cpus = multiply_counts(size, cpus),
             .tasks = size,
             .gpus = multiply_counts(size, resources.phrasing.gpus_per_task.value_or(0)),
             .gpu_kind = kind});
    }
}

}  // namespace

Draft fresh_draft(const Conventions& conventions, const Settings& options, Origin origin) {
    origin.environment.clear();
    return read_request(conventions, Script::from_shell_line("true"), options, origin);
}

void reshape(Resources& resources, const NewShape& wanted) {
    Phrasing& asked = resources.phrasing;
    // Chunks are cut anew, so the hosts that they name become the ones to choose from.
    for (const Chunk& chunk : resources.chunks) {
        if (!chunk.host.empty()) resources.candidate_hosts.push_back(chunk.host);
    }

    const int old_tasks = std::max(resources.tasks(), 1);
    const int old_nodes = resources.hosts().value_or(0);
    const int cpus = wanted.cpus_per_task.value_or(std::max(resources.cpus() / old_tasks, 1));
    const bool was_on_one = resources.spread == Spread::pack || resources.most_hosts == 1;
    move_out_of_chunks(resources, wanted);

    int nodes = wanted.nodes.value_or(
        resources.spread == Spread::scatter || was_on_one ? std::max(old_nodes, 1) : 0);
    auto per_node = wanted.tasks_per_node ? wanted.tasks_per_node : asked.tasks_per_host;
    if (!per_node && wanted.nodes && !wanted.tasks && !asked.tasks && old_nodes > 0)
        per_node = divide_up(old_tasks, old_nodes);
    if (per_node && !wanted.nodes && (wanted.tasks || nodes == 0))
        nodes = divide_up(wanted.tasks.value_or(old_tasks), *per_node);
    const int tasks = std::max(
        wanted.tasks.value_or(per_node ? multiply_counts(*per_node, nodes) : old_tasks), nodes);

    cut_into_chunks(resources, tasks, nodes, cpus);
    if (asked.gpus && !asked.gpus_per_task && resources.gpus_per_host == 0)
        deal_out_gpus(resources, *asked.gpus);

    if (wanted.tasks_per_node) asked.tasks_per_host = per_node;
    if (asked.tasks || wanted.tasks || wanted.tasks_per_node) asked.tasks = tasks;
    if (wanted.cpus_per_task) {
        asked.cpus_per_task = cpus;
        resources.cpus_are_named = true;
        asked.cpus_per_gpu = asked.threads = std::nullopt;
    }
    check_bounds(resources);
}

void set_gpus_per_node(Resources& resources, int count, const GpuKind& kind) {
    resources.gpus_per_host = count;
    for (Chunk& chunk : resources.chunks) {
        chunk.gpus = 0;
        chunk.gpu_kind = kind;
    }
    Phrasing& phrasing = resources.phrasing;
    phrasing.gpus = phrasing.gpus_per_task = std::nullopt;
    if (phrasing.gpus_per_host) phrasing.gpus_per_host = count;
}

void take_gpus(Resources& resources, const Resources& fresh) {
    const Chunk& piece = fresh.chunks.front();
    set_gpus_per_node(resources, fresh.gpus_per_host, piece.gpu_kind);
    for (Chunk& chunk : resources.chunks)
        chunk.gpus = multiply_counts(chunk.tasks, piece.gpus / std::max(piece.tasks, 1));
}

void take_memory(Resources& resources, const Resources& fresh) {
    resources.memory_per_host = fresh.memory_per_host;
    resources.memory_per_cpu = fresh.memory_per_cpu;
    resources.memory_per_gpu = fresh.memory_per_gpu;
    resources.all_memory = fresh.all_memory;
    for (Chunk& chunk : resources.chunks) chunk.memory = 0;
}

Streams redirected(Streams streams, const std::string& output, const std::string& error) {
    if (!output.empty()) {
        streams.output = output;
        streams.kept_by_berth = false;
    }
    if (!error.empty()) {
        streams.error = error;
        streams.joined = error == streams.output;
    }
    return streams;
}

}  // namespace berth
