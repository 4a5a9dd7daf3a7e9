// Nodes and queues in Slurm's words.
#include <algorithm>

#include "base/format.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/nodes.h"

namespace berth::slurm {
namespace {

// The model is one word: "a100" and "NVIDIA_H100_PCIe". Either is understood by --gres.
std::string gres_prefix(const Gpu& gpu) {
    const std::string model = join(items(gpu.model, " :,"), "_");
    return model.empty() ? "gpu:" : "gpu:" + model + ":";
}

std::string gres_with_indices(const std::string& prefix, std::vector<int> indices) {
    std::ranges::sort(indices);
    return formatted("{}{}(IDX:{})", prefix, indices.size(),
                     indices.empty() ? "N/A" : range_list(indices));
}

// The indices of the `chosen` GPUs under each model's prefix, with the models in the node's order.
template <class Chosen>
std::vector<std::pair<std::string, std::vector<int>>> indices_by_model(const std::vector<Gpu>& gpus,
                                                                       const Chosen& chosen) {
    std::vector<std::pair<std::string, std::vector<int>>> models;
    for (const Gpu& gpu : gpus) {
        const std::string prefix = gres_prefix(gpu);
        auto model =
            std::ranges::find_if(models, [&](const auto& one) { return one.first == prefix; });
        if (model == models.end()) model = models.insert(model, {prefix, {}});
        if (chosen(gpu)) model->second.push_back(gpu.index);
    }
    return models;
}

bool any_gpu(const Gpu& /*gpu*/) { return true; }

// A share in any words counts as the shards that would hold it.
std::int64_t used_shards(const NodeView& view) {
    std::int64_t used = 0;
    for (const Gpu& gpu : view.node.hardware.gpus) {
        Mib shared = 0;
        for (const GpuHolder& holder : view.holders) {
            if (holder.uuid == gpu.uuid) shared += holder.share;
        }
        if (gpu.memory > 0) used += ((shared * view.shards) + gpu.memory - 1) / gpu.memory;
    }
    return used;
}

// Slurm has TmpDisk for scratch space, and a generic resource for each of the others.
Counts generic_counts(Counts counts) {
    counts.erase(kScratch);
    return counts;
}

std::string node_gres_as_tres(const Counts& counts, std::int64_t gpus) {
    Counts gres = generic_counts(counts);
    gres["gpu"] = gpus;
    return tres_items("gres", gres);
}

}  // namespace

std::string range_list(const std::vector<int>& ascending) {
    IndexSet runs;
    for (const int number : ascending) {
        if (runs.empty() || runs.last() + 1 != number) runs.ranges.push_back({.first = number});
        runs.ranges.back().last = number;
    }
    return runs.text();
}

Mib scratch_of(const Node& node) {
    return node.counts.contains(kScratch) ? node.counts.at(kScratch) : 0;
}

std::string gres_text(const NodeView& view) {
    const Node& node = view.node;
    Strings parts;
    for (const auto& [prefix, indices] : indices_by_model(node.hardware.gpus, any_gpu))
        parts.push_back(prefix + std::to_string(indices.size()));
    if (const auto shards = view.shards * std::ssize(node.hardware.gpus); shards > 0)
        parts.push_back(formatted("shard:{}", shards));
    for (const auto& [name, amount] : generic_counts(node.counts))
        parts.push_back(formatted("{}:{}", name, amount));
    return or_null(join(parts, ","));
}

std::string gres_used(const NodeView& view) {
    const auto is_used = [&](const Gpu& gpu) { return !view.jobs_on(gpu).empty() || gpu.occupied; };
    Strings parts;
    for (const auto& [prefix, indices] : indices_by_model(view.node.hardware.gpus, is_used))
        parts.push_back(gres_with_indices(prefix, indices));
    if (view.shards > 0 && !view.node.hardware.gpus.empty())
        parts.push_back(formatted("shard:{}", used_shards(view)));
    for (const auto& [name, amount] : generic_counts(view.node.counts))
        parts.push_back(formatted("{}:{}", name,
                                  view.used_counts.contains(name) ? view.used_counts.at(name) : 0));
    return or_null(join(parts, ","));
}

std::string gres_held(const NodeAllocation& held) {
    Strings parts;
    for (const auto& [prefix, indices] : indices_by_model(held.gpus, any_gpu))
        parts.push_back(gres_with_indices(prefix, indices));
    for (const auto& [name, amount] : generic_counts(held.counts))
        parts.push_back(formatted("{}(CNT:{})", name, amount));
    return join(parts, ",");
}

Strings node_states(const NodeView& view) {
    const Node& node = view.node;
    Strings states{view.used_cpus < node.hardware.cpus ? "MIXED" : "ALLOCATED"};
    if (view.used_cpus == 0) states = {"IDLE"};
    if (!node.online) states = {"DOWN"};
    if (node.online ? !node.takes_jobs() : node.drained.has_value()) states.emplace_back("DRAIN");
    if (!node.online) states.emplace_back("NOT_RESPONDING");
    if (node.reboot)
        states.emplace_back(node.reboot->ordered ? "REBOOT_ISSUED" : "REBOOT_REQUESTED");
    return states;
}

std::string configured_tres(const Node& node) {
    const Hardware& hardware = node.hardware;
    return formatted("cpu={0},mem={1},billing={0}{2}", hardware.cpus, size_text(hardware.memory),
                     node_gres_as_tres(node.counts, std::ssize(hardware.gpus)));
}

std::string used_tres(const NodeView& view) {
    if (view.used_cpus == 0) return {};
    return formatted(
        "cpu={},mem={}{}", view.used_cpus, size_text(view.used_memory),
        node_gres_as_tres(view.used_counts, std::ssize(view.node.hardware.gpus) - free_gpus(view)));
}

std::optional<Instant> out_since(const Node& node) {
    if (node.drained) return node.drained_at;
    if (node.reboot) return node.reboot->planned;
    return node.online ? node.unhealthy_since : node.lost_at;
}

std::string taken_out_by(const Node& node) {
    if (!out_since(node)) return {};
    if (!node.drained && node.reboot) return node.reboot->by;
    return node.drained_by.empty() ? "berth" : node.drained_by;
}

QueueTotals totals_of(const Queue& queue, const ClusterView& cluster) {
    QueueTotals totals;
    std::int64_t gpus = 0;
    Mib memory = 0;
    Counts counts;
    for (const NodeView& view : cluster.nodes) {
        if (!is_among(queue.name, view.queues)) continue;
        totals.nodes.push_back(view.node.name);
        totals.cpus += view.node.hardware.cpus;
        gpus += std::ssize(view.node.hardware.gpus);
        memory += view.node.hardware.memory;
        for (const auto& [name, amount] : view.node.counts) counts[name] += amount;
    }
    totals.tres =
        formatted("cpu={0},mem={1},node={2},billing={0}{3}", totals.cpus, size_text(memory),
                  totals.nodes.size(), node_gres_as_tres(counts, gpus));
    return totals;
}

std::string job_defaults(const Queue& queue) {
    Strings defaults;
    if (queue.default_cpus_per_gpu > 0)
        defaults.push_back(formatted("DefCpuPerGPU={}", queue.default_cpus_per_gpu));
    if (queue.default_memory_per_gpu > 0)
        defaults.push_back(formatted("DefMemPerGPU={}", queue.default_memory_per_gpu));
    return join(defaults, ",");
}

}  // namespace berth::slurm
