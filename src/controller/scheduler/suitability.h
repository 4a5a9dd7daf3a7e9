// Which GPUs a request may be given.
//
// A request that names a MIG profile gets only slices with that profile. Any other request gets
// whole cards. Only if none of the nodes that it may use has a suitable card do slices *stand in*
// for cards, and then it gets one slice on a node at most, since a process sees only one.
#pragma once

#include <optional>

#include "model/node.h"

namespace berth::scheduler {

// Empty for a request that takes whole nodes, or no GPU.
std::optional<GpuShare> share_asked_by(const Resources& resources);

inline bool suits(const Gpu& gpu, const GpuKind& kind, const std::optional<GpuShare>& share,
                  bool slices_stand_in) {
    if (share && !can_hold(gpu, *share)) return false;
    if (gpu.slice && !slices_stand_in && !names_slices(kind.model)) return false;
    return is_of_kind(gpu, kind);
}

// The kinds of GPU that the request's chunks ask for. For a request with no GPU, the kind "any".
std::vector<GpuKind> gpu_kinds_of(const Resources& resources);
// `nodes` are all those that the request may use.
bool do_slices_stand_in(const Resources& resources, const std::vector<const Node*>& nodes);

}  // namespace berth::scheduler
