// The answer to `berth why`.
#pragma once

#include "model/job.h"

namespace berth {

struct Shortage {
    std::string resource;  // gpus, gpu_memory, cpus, memory, whole_node, count:NAME or license:NAME
    Strings nodes;
    std::int64_t needed = 0;
    std::int64_t free = 0;
    bool on_each = false;  // `free` is then the most on one node, and otherwise the sum
};

struct Holder {
    JobRef job;
    std::string user;
    Strings nodes;
    int gpus = 0;
    int cpus = 0;
    Mib memory = 0;
    std::optional<Instant> until;
    std::optional<GpuShare> gpu_share;
    Counts licenses;
};

// A change with which the job would start now.
struct Remedy {
    std::string kind;  // time, gpus, cpus, memory, nodes, queue or guest
    std::string text;
    std::string command;
    std::string queue;
};

struct Explanation {
    JobView view;
    std::vector<Shortage> shortages;
    std::vector<Holder> holders;  // the jobs in the way that end soonest
    int more_holders = 0;
    std::vector<Remedy> remedies;
};

}  // namespace berth
