// The kinds of node that a job could get.
#pragma once

#include <vector>

#include "model/preview.h"
#include "model/site.h"

namespace berth::admission {

// Whether the node has enough of the right GPUs for some chunk of the request.
bool has_gpus_for(const Node& node, const Resources& resources);
Target target_of(const Node& node);
// With no `resources`, every kind of node in the queue.
std::vector<Target> targets_in(const Queue& queue, const Resources* resources,
                               const std::vector<Node>& nodes);
// `spec` has been given its queue.
Preview preview_of(const JobSpec& spec, const Site& site, const std::vector<Node>& nodes);

}  // namespace berth::admission
