// The items of what Slurm's commands print for --json, in the shape of Slurm 25.11. Programs look
// keys up without asking, so a key for which berth has nothing is there too, empty or unset.
#pragma once

#include "client/views/json.h"
#include "dialects/slurm/status/job_steps.h"
#include "dialects/slurm/status/nodes.h"

namespace berth::json {

// slurm_jobs.cpp
std::string slurm_job(const JobView& view, const Viewpoint& from);
std::string slurm_step(const JobView& view, const slurm::ListedStep& step, const Viewpoint& from);

// slurm_accounting.cpp
std::string slurm_accounted_job(const JobView& view, const std::vector<slurm::ListedStep>& steps,
                                const Viewpoint& from);

// slurm_nodes.cpp
std::string slurm_node(const NodeView& view);
std::string slurm_partition(const Queue& queue, const ClusterView& cluster);
std::string slurm_node_group(const slurm::NodeGroup& group);
std::string slurm_reservation(const NodeReservation& reservation);

}  // namespace berth::json
