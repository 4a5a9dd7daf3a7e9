#include "controller/admission/targets.h"

#include <algorithm>

#include "controller/scheduler/placement.h"

namespace berth::admission {
namespace {

void add_target(const Node& node, std::vector<Target>& targets) {
    Target target = target_of(node);
    const auto alike = std::ranges::find_if(targets, [&](const Target& other) {
        return other.platform == target.platform && other.software == target.software &&
               other.gpu == target.gpu && other.hides_other_gpus == target.hides_other_gpus;
    });
    if (alike == targets.end()) {
        targets.push_back(std::move(target));
    } else {
        alike->nodes.push_back(node.name);
    }
}

}  // namespace

bool has_gpus_for(const Node& node, const Resources& resources) {
    return std::ranges::any_of(resources.chunks, [&](const Chunk& chunk) {
        const auto suits = [&](const Gpu& gpu) { return is_of_kind(gpu, chunk.gpu_kind); };
        return (chunk.host.empty() || chunk.host == node.name) &&
               std::ranges::count_if(node.hardware.gpus, suits) >=
                   chunk.gpus + resources.gpus_per_host;
    });
}

Target target_of(const Node& node) {
    const Hardware& hardware = node.hardware;
    Target target{.nodes = {node.name},
                  .platform = hardware.platform(),
                  .software = node.software,
                  .hides_other_gpus = hardware.confinement.devices};
    if (hardware.gpus.empty()) return target;
    const Gpu& gpu = hardware.gpus.front();
    target.gpu = {.model = gpu.model,
                  .count = static_cast<int>(hardware.gpus.size()),
                  .memory = gpu.memory,
                  .capability = gpu.capability};
    return target;
}

std::vector<Target> targets_in(const Queue& queue, const Resources* resources,
                               const std::vector<Node>& nodes) {
    std::vector<Target> targets;
    for (const Node& node : nodes) {
        if (resources == nullptr
                ? queue.has(node)
                : scheduler::may_use(node, *resources, queue) && has_gpus_for(node, *resources))
            add_target(node, targets);
    }
    return targets;
}

Preview preview_of(const JobSpec& spec, const Site& site, const std::vector<Node>& nodes) {
    const Queue& queue = *site.find_queue(spec.queue);
    Preview preview{.spec = spec,
                    .targets = targets_in(queue, &spec.resources, nodes),
                    .site_environment = site.site_environment};
    if (preview.targets.empty()) preview.targets = targets_in(queue, nullptr, nodes);

    const auto differs = [&](const Node& node) {
        return !node.hardware.architecture.empty() &&
               node.hardware.architecture != nodes.front().hardware.architecture;
    };
    if (std::ranges::none_of(nodes, differs)) return preview;
    for (const Node& node : nodes) add_target(node, preview.architectures);
    return preview;
}

}  // namespace berth::admission
