// Changes some of a request's resources, and keeps the rest. The commands that change jobs use
// these, and so does the controller when it tries out a change that it may suggest.
#pragma once

#include <optional>
#include <string>

#include "model/resources.h"
#include "model/site_resources.h"

namespace berth {

struct NewShape {
    std::optional<int> nodes;
    std::optional<int> tasks;
    std::optional<int> tasks_per_node;
    std::optional<int> cpus_per_task;
};

// Keeps the numbers that are not given, the hosts that are named, and each node's GPUs and memory.
void reshape(Resources& resources, const NewShape& wanted);
void set_gpus_per_node(Resources& resources, int count, const GpuKind& kind);
void take_gpus(Resources& resources, const Resources& fresh);
void take_memory(Resources& resources, const Resources& fresh);

// As Slurm's --nodelist: the job has all these hosts, or if it has fewer nodes, some of them.
void require_hosts(Resources& resources, const Strings& hosts);

// What berth's own --nodes, --cpus, --gpus, --mem and the like ask for.
struct NewSize {
    std::optional<int> nodes;
    std::optional<int> cpus;            // all on one node, or on each of `nodes`
    std::optional<int> gpus;            // on each node
    std::string gpu_model;              // with `gpus`; empty for any
    std::optional<Mib> memory;          // on each node
    std::optional<GpuShare> gpu_share;  // of each GPU; a job that has no GPU gets one on each node
    NamedResources named;
};
Resources resized(Resources resources, const NewSize& wanted);

}  // namespace berth
