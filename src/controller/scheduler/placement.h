// Fits a request into free space. Scheduling and admission share this one routine.
//
// Placement is greedy, and never backtracks. The nodes are ranked by fit_rank(), and the request's
// chunks are taken hardest first. Each chunk puts as many of its pieces as fit on each node in
// turn. What happens next depends on the request's spread:
//
//   scatter   one piece on each node, in the order of rank
//   pack      the first node, by rank, that holds the whole request
//   free      as for pack; failing that, the largest nodes first, to span as few as possible
//
// Within a node, suitability.h says which GPUs will do, and topology.h picks the GPUs and CPUs. For
// a request with a share, a room lists the cards that have enough left. Licences belong to no node,
// so the caller must check that they are free.
#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "model/node.h"
#include "model/resources.h"
#include "model/site.h"

namespace berth::scheduler {

// What is free on one node.
struct Room {
    const Node* node = nullptr;
    int cpus = 0;
    Mib memory = 0;
    std::vector<const Gpu*> gpus;    // in the order in which to give them out
    std::vector<const Cpu*> layout;  // empty if the node has not said what its CPUs are
    bool has_jobs = false;
    Counts counts;

    static Room whole(const Node& node);
};

using Rooms = std::vector<Room>;

// Whether the request's hosts and features, and the queue, allow this node.
bool may_use(const Node& node, const Resources& resources, const Queue& queue);
// Lower is better. Jobs are packed onto nodes that are in use, so that whole nodes stay free. A job
// without GPUs goes where it strands the fewest GPUs.
inline std::tuple<bool, int, int> fit_rank(bool wants_gpus, bool has_jobs, int gpus, int cpus) {
    return {wants_gpus && !has_jobs, gpus, cpus};
}
// Prefers one node to several, and the fullest node that will do. A caller that offers only some of
// the nodes that the request may use must say whether slices stand in for cards.
std::optional<Allocation> place(const Resources& resources, const Queue& queue, const Rooms& rooms,
                                std::optional<bool> slices_stand_in = std::nullopt);

}  // namespace berth::scheduler
