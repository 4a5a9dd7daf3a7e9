#include "controller/scheduler/suitability.h"

#include <algorithm>

namespace berth::scheduler {

std::optional<GpuShare> share_asked_by(const Resources& resources) {
    if (!resources.gpu_share || resources.exclusive || resources.gpus() == 0) return std::nullopt;
    return resources.gpu_share;
}

std::vector<GpuKind> gpu_kinds_of(const Resources& resources) {
    std::vector<GpuKind> kinds;
    for (const Chunk& chunk : resources.chunks) {
        if (chunk.gpus + resources.gpus_per_host > 0) kinds.push_back(chunk.gpu_kind);
    }
    if (kinds.empty()) kinds.emplace_back();
    return kinds;
}

bool do_slices_stand_in(const Resources& resources, const std::vector<const Node*>& nodes) {
    const auto any_gpu = [&](const auto& test) {
        return std::ranges::any_of(nodes, [&](const Node* node) {
            return std::ranges::any_of(node->hardware.gpus, test);
        });
    };
    if (!any_gpu([](const Gpu& gpu) { return gpu.slice.has_value(); })) return false;

    const std::optional<GpuShare> share = share_asked_by(resources);
    return std::ranges::none_of(gpu_kinds_of(resources), [&](const GpuKind& kind) {
        return any_gpu(
            [&](const Gpu& gpu) { return !gpu.slice && suits(gpu, kind, share, false); });
    });
}

}  // namespace berth::scheduler
