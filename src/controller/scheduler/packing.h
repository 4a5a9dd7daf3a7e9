// Ranks the nodes for a job on one node, where cards are shared.
//
// Shared cards are wasted in two ways. Slivers of memory are left over that no job fits, and a node
// runs out of CPUs or memory while some of its GPUs are free, which strands those GPUs. So:
//
//   1. A share goes to the card on which it leaves the least over.
//   2. Among equals, a job goes where it strands the least GPU. What counts as stranded is learnt
//      from the running jobs. If they have 10 CPUs for each GPU, then a node with 4 GPUs and 25
//      CPUs free has 1.5 GPUs stranded.
//   3. Among equals again, fit_rank() decides, as it does where no card is shared.
//
// bench/packing.cpp measures the result.
#pragma once

#include <utility>

#include "controller/scheduler/lane.h"

namespace berth::scheduler {

// Both are in thousandths of a GPU, and lower is better.
struct Waste {
    std::int64_t left_on_card = 0;
    std::int64_t stranded = 0;

    friend auto operator<=>(const Waste&, const Waste&) = default;
};

// What the job would waste on the lane's node, which has `free` for it. `running` is the load on
// all the nodes that the job may use.
Waste waste_on(const Lane& lane, const Amount& free, const Need& need, const Window& window,
               const GpuJobTotals& running);

}  // namespace berth::scheduler
