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

std::string gres_with_indices(const Gpu& kind, std::vector<int> indices) {
    std::ranges::sort(indices);
    return formatted("{}{}(IDX:{})", gres_prefix(kind), indices.size(),
                     indices.empty() ? "N/A" : range_list(indices));
}

std::string gpu_tres(std::int64_t gpus) { return gpus > 0 ? formatted(",gres/gpu={}", gpus) : ""; }

}  // namespace

std::string range_list(const std::vector<int>& ascending) {
    IndexSet runs;
    for (const int number : ascending) {
        if (runs.empty() || runs.last() + 1 != number) runs.ranges.push_back({.first = number});
        runs.ranges.back().last = number;
    }
    return runs.text();
}

std::string gres_text(const Node& node) {
    const auto& gpus = node.hardware.gpus;
    return gpus.empty() ? "(null)" : gres_prefix(gpus.front()) + std::to_string(gpus.size());
}

std::string gres_used(const NodeView& view) {
    const auto& gpus = view.node.hardware.gpus;
    if (gpus.empty()) return "(null)";
    std::vector<int> used;
    for (const Gpu& gpu : gpus) {
        if (!view.jobs_on(gpu).empty() || gpu.occupied) used.push_back(gpu.index);
    }
    return gres_with_indices(gpus.front(), used);
}

std::string gres_held(const NodeAllocation& held) {
    if (held.gpus.empty()) return {};
    std::vector<int> indices;
    indices.reserve(held.gpus.size());
    for (const Gpu& gpu : held.gpus) indices.push_back(gpu.index);
    return gres_with_indices(held.gpus.front(), indices);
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
                     gpu_tres(std::ssize(hardware.gpus)));
}

std::string used_tres(const NodeView& view) {
    if (view.used_cpus == 0) return {};
    return formatted("cpu={},mem={}{}", view.used_cpus, size_text(view.used_memory),
                     gpu_tres(std::ssize(view.node.hardware.gpus) - free_gpus(view)));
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
    for (const NodeView& view : cluster.nodes) {
        if (!is_among(queue.name, view.queues)) continue;
        totals.nodes.push_back(view.node.name);
        totals.cpus += view.node.hardware.cpus;
        gpus += std::ssize(view.node.hardware.gpus);
        memory += view.node.hardware.memory;
    }
    totals.tres = formatted("cpu={0},mem={1},node={2},billing={0}{3}", totals.cpus,
                            size_text(memory), totals.nodes.size(), gpu_tres(gpus));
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
