// The GPU memory that a job with a share may use, and having the driver hold the job to it.
#pragma once

#include <string>

#include "model/node.h"

namespace berth::node {

// In MiB, by the GPU's UUID. Empty for a job that has no limit.
Counts gpu_memory_limits_of(const NodeAllocation& node_allocation);
// Returns whether the driver has taken every limit in time. `cgroup` is the job's, of version 2.
bool set_gpu_memory_limits(const Counts& limits, const std::string& cgroup, Millis timeout);

}  // namespace berth::node
