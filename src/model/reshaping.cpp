#include "model/reshaping.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "model/site_resources.h"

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

// The same for the resources that the chunks name. Where chunks differ, the first one counts.
void move_named_out_of_chunks(Resources& resources) {
    const bool shares_one_host = resources.hosts() == 1;
    std::set<std::string> moved;
    for (Chunk& chunk : resources.chunks) {
        for (const NamedResource& resource : std::exchange(chunk.named, {})) {
            const bool is_first = moved.insert(resource.name).second;
            if (shares_one_host) {
                resources.named.push_back(multiplied(resource, chunk.count));
            } else if (is_first) {
                resources.named.push_back(resource);
            }
        }
    }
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

// The hosts that the chunks name, each once.
Strings named_hosts(const Resources& resources) {
    Strings hosts;
    for (const Chunk& chunk : resources.chunks) {
        if (!chunk.host.empty() && !is_among(chunk.host, hosts)) hosts.push_back(chunk.host);
    }
    return hosts;
}

// Puts one piece on each of the hosts. Where that cannot be, they become the hosts to choose from.
void pin_to(Resources& resources, const Strings& hosts) {
    if (hosts.empty()) return;
    if (resources.hosts() != resources.pieces() || resources.pieces() < std::ssize(hosts)) {
        resources.candidate_hosts = hosts;
        return;
    }

    auto host = hosts.begin();
    for (Chunk chunk : std::exchange(resources.chunks, {})) {
        for (; chunk.count > 0 && host != hosts.end(); --chunk.count) {
            Chunk& pinned = resources.chunks.emplace_back(chunk);
            pinned.count = 1;
            pinned.host = *host++;
        }
        if (chunk.count > 0) resources.chunks.push_back(chunk);
    }
}

// Slurm's --cpus-per-gpu follows the GPUs.
void match_cpus_to_gpus(Resources& resources) {
    const std::optional<int> each = resources.phrasing.cpus_per_gpu;
    if (!each) return;
    for (Chunk& chunk : resources.chunks) {
        chunk.cpus =
            std::max(chunk.tasks, multiply_counts(chunk.gpus + resources.gpus_per_host, *each));
    }
}

// Each node keeps what it had, so the job's totals change.
void set_nodes(Resources& resources, int nodes) {
    const Chunk first = resources.chunks.front();
    const auto is_like_first = [&](const Chunk& chunk) {
        return std::tie(chunk.cpus, chunk.tasks, chunk.gpus, chunk.memory, chunk.gpu_kind.model) ==
               std::tie(first.cpus, first.tasks, first.gpus, first.memory, first.gpu_kind.model);
    };
    if (!std::ranges::all_of(resources.chunks, is_like_first) || !resources.hosts())
        fail(Code::unsupported, "the job does not ask for the same on each of a number of nodes",
             "use: scontrol update job=JOB NumNodes=N");

    if (resources.spread != Spread::scatter && resources.pieces() > 1) {
        reshape(resources, {.nodes = nodes, .tasks_per_node = resources.tasks()});
        return;
    }

    const Strings hosts = named_hosts(resources);
    resources.spread = Spread::scatter;
    resources.most_hosts = 0;
    resources.chunks = {first};
    resources.chunks[0].count = nodes;
    resources.chunks[0].host.clear();
    check_bounds(resources);
    pin_to(resources, hosts);

    Phrasing& phrasing = resources.phrasing;
    if (phrasing.tasks) phrasing.tasks = resources.tasks();
    if (phrasing.gpus) phrasing.gpus = resources.gpus();
}

void set_cpus(Resources& resources, int cpus) {
    Chunk whole{.cpus = cpus, .tasks = std::clamp(resources.tasks(), 1, cpus)};
    for (const Chunk& chunk : resources.chunks) {
        whole.gpus += chunk.count * chunk.gpus;
        whole.memory += chunk.count * chunk.memory;
        if (chunk.gpus > 0 || resources.gpus_per_host > 0) whole.gpu_kind = chunk.gpu_kind;
        for (const NamedResource& resource : chunk.named)
            whole.named.push_back(multiplied(resource, chunk.count));
    }
    const Strings hosts = named_hosts(resources);
    resources.chunks = {whole};
    pin_to(resources, hosts);
    resources.cpus_are_named = true;
    resources.exclusive = false;

    Phrasing& phrasing = resources.phrasing;
    if (phrasing.tasks) phrasing.tasks = whole.tasks;
    if (phrasing.tasks_per_host) phrasing.tasks_per_host = whole.tasks;
    if (phrasing.cpus_per_task) phrasing.cpus_per_task = cpus / whole.tasks;
    phrasing.cpus_per_gpu = phrasing.threads = std::nullopt;
}

void set_gpu_share(Resources& resources, const GpuShare& share) {
    if (resources.gpus() == 0) set_gpus_per_node(resources, 1, resources.chunks.front().gpu_kind);
    resources.phrasing.share.reset();
    resources.exclusive = false;
    resources.gpu_share = share;
    // A whole card has to be said only where it overrides a share that a named resource may ask
    // for.
    if (share.thousandths == 1000 && all_named(resources).empty()) resources.gpu_share.reset();
}

}  // namespace

void reshape(Resources& resources, const NewShape& wanted) {
    Phrasing& asked = resources.phrasing;
    const Strings hosts = named_hosts(resources);
    const int old_tasks = std::max(resources.tasks(), 1);
    const int old_nodes = resources.hosts().value_or(0);
    const int cpus = wanted.cpus_per_task.value_or(std::max(resources.cpus() / old_tasks, 1));
    const bool was_on_one = resources.spread == Spread::pack || resources.most_hosts == 1;
    move_named_out_of_chunks(resources);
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
    match_cpus_to_gpus(resources);
    check_bounds(resources);
    pin_to(resources, hosts);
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
    phrasing.share.reset();
    phrasing.slice.clear();
    if (count == 0) resources.gpu_share.reset();
    match_cpus_to_gpus(resources);
}

void take_gpus(Resources& resources, const Resources& fresh) {
    const Chunk& piece = fresh.chunks.front();
    set_gpus_per_node(resources, fresh.gpus_per_host, piece.gpu_kind);
    for (Chunk& chunk : resources.chunks)
        chunk.gpus = multiply_counts(chunk.tasks, piece.gpus / std::max(piece.tasks, 1));
    resources.gpu_share = fresh.gpu_share;
    resources.phrasing.share = fresh.phrasing.share;
    resources.phrasing.slice = fresh.phrasing.slice;
}

void take_memory(Resources& resources, const Resources& fresh) {
    resources.memory_per_host = fresh.memory_per_host;
    resources.memory_per_cpu = fresh.memory_per_cpu;
    resources.memory_per_gpu = fresh.memory_per_gpu;
    resources.all_memory = fresh.all_memory;
    for (Chunk& chunk : resources.chunks) chunk.memory = 0;
}

void require_hosts(Resources& resources, const Strings& hosts) {
    resources.candidate_hosts.clear();
    for (Chunk& chunk : resources.chunks) chunk.host.clear();
    if (hosts.empty()) return;

    if (resources.spread == Spread::free && resources.most_hosts == 0)
        reshape(resources, {.nodes = static_cast<int>(hosts.size())});
    pin_to(resources, hosts);
}

Resources resized(Resources resources, const NewSize& wanted) {
    // The CPUs make the job one node, which the nodes then repeat.
    if (wanted.cpus) set_cpus(resources, *wanted.cpus);
    if (wanted.nodes) set_nodes(resources, *wanted.nodes);
    if (wanted.gpus) {
        const Mib least_memory = resources.chunks.front().gpu_kind.least_memory;
        set_gpus_per_node(
            resources, *wanted.gpus,
            {.model = wanted.gpu_model, .least_memory = *wanted.gpus > 0 ? least_memory : 0});
        resources.exclusive = false;
    }
    if (wanted.gpu_share) set_gpu_share(resources, *wanted.gpu_share);
    for (const NamedResource& resource : wanted.named) set_named(resources, resource);
    if (wanted.memory) take_memory(resources, {.memory_per_host = *wanted.memory});
    return resources;
}

}  // namespace berth
