// Fits a request into free space. Scheduling and admission share this one routine.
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

    static Room whole(const Node& node);
};

using Rooms = std::vector<Room>;

// Whether the request's hosts and features, and the queue, allow this node.
bool may_use(const Node& node, const Resources& resources, const Queue& queue);
// Lower is better. Jobs are packed onto nodes that are in use, so that whole ones stay free, and a
// job without GPUs goes where it strands the fewest.
inline std::tuple<bool, int, int> fit_rank(bool wants_gpus, bool has_jobs, int gpus, int cpus) {
    return {wants_gpus && !has_jobs, gpus, cpus};
}
// Prefers one node to several, and the fullest node that will do.
std::optional<Allocation> place(const Resources& resources, const Queue& queue, const Rooms& rooms);

}  // namespace berth::scheduler
