// Tells one job's use of a shared card from its neighbours'.
#pragma once

#include "node/agent/gpu_source.h"

namespace berth::node {

// A figure is kNotMeasured wherever the job might be using what cannot be traced to it.
GpuLoad part_of_load(const GpuLoad& card, const ProcessOwners& owners, AttemptId job);
// The memory of the processes that are known to be no job's.
Mib memory_outside_jobs(const GpuLoad& card, const ProcessOwners& owners);
// The memory that no listed process holds; 0 if that cannot be told.
Mib unlisted_memory(const GpuLoad& card);

}  // namespace berth::node
