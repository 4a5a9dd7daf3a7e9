// What a finished job asked for, against what it used.
#pragma once

#include "model/job.h"

namespace berth {

struct Efficiency {
    struct Request {
        int cpus = 0;
        Mib memory = 0;  // on one node; 0 if it is not known
        int gpus = 0;
        std::optional<Seconds> time;
        Mib gpu_share = 0;  // 0 for whole GPUs
    };

    Request asked;
    Request fitted;  // with room to spare, and never more than was asked
    double cpus_busy = 0;
    Mib peak_memory = 0;
    Seconds ran{0};
    std::vector<GpuUse> gpus;  // empty unless all were read; with no samples, only the memory was
    // If not, the run says nothing about what the job needs, and no smaller request is advised.
    bool has_worked = false;
};

// Empty for a job that has not run to an end.
std::optional<Efficiency> efficiency_of(const JobView& view);
// Such as "3.2 of 8 CPUs, 5G of 32G, 10m of 2h, 1 of 2 GPUs (91%, 0% busy)".
std::string describe_use(const Efficiency& efficiency);
// The options of berth that would have been enough; empty if the request was about right, or
// the run did no work.
std::string fitting_options(const Efficiency& efficiency);

}  // namespace berth
