// Which of a node's GPUs and CPUs suit a job best.
#pragma once

#include <vector>

#include "model/node.h"

namespace berth::scheduler {

// `count` of the candidates, with the best links among themselves. On a tie, the earlier candidates
// win.
std::vector<const Gpu*> best_linked(std::vector<const Gpu*> candidates, std::size_t count);

// Takes the allocation's CPUs from `free`, and returns their threads. The CPUs near the job's own
// GPUs come first, and the CPUs near other GPUs last.
std::vector<int> nearest_threads(std::vector<const Cpu*> free,
                                 const NodeAllocation& node_allocation, const Hardware& hardware);

}  // namespace berth::scheduler
