// Runs a trace through the real controller on a simulated clock. Only the pretend nodes know how
// long a job will run.
#pragma once

#include "model/replay.h"
#include "model/site.h"
#include "replay/trace.h"

namespace berth::replay {

struct MachineOptions {
    int gpus_per_node = 8;
    std::optional<int> nodes;
    std::optional<double> capacity;  // as a multiple of the mean demand
};

// Puts the jobs in order, and gives a limit to each that has none. Returns how many had none.
std::int64_t prepare(Trace& trace);
// One node with all the processors, or for a trace with GPUs, as many GPU nodes as the options call
// for.
std::vector<Node> machine_for(const Trace& trace, const MachineOptions& options);
// `nodes` take the place of the site's own nodes.
PolicyResult replay(const Trace& trace, Site site, const std::vector<Node>& nodes);

}  // namespace berth::replay
