// Finds jobs, and waits for them.
#pragma once

#include <string>
#include <vector>

#include "client/connection/cluster.h"

namespace berth::operations {

// Reads "12" or "12_3".
JobRef parse_job(const std::string& text);
// The job, or the tasks of the array. Fails if there is no such job.
std::vector<JobView> find_job(Cluster& cluster, const JobRef& job);
// The job's tasks, once all have finished.
std::vector<JobView> await_job(Cluster& cluster, const JobRef& job);
// The jobs that a rule holds until an operator approves them. An array appears once.
std::vector<JobView> jobs_awaiting_approval(Cluster& cluster);

}  // namespace berth::operations
