// Finds jobs, and waits for them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/cluster.h"

namespace berth::operations {

// Reads "12" or "12_3".
JobRef parse_job(const std::string& text);
// Reads a job's id, or else finds the caller's own job of that name: the one that has not finished,
// or else the latest of the past month. Fails if several unfinished jobs have the name. An id is
// not looked up.
JobRef resolve_job(Cluster& cluster, const std::string& id_or_name);
// The caller's unfinished job of that name, if there is one. Fails if there are several.
std::optional<JobRef> unfinished_job_named(Cluster& cluster, const std::string& name);
// The caller's unfinished jobs of that name. Fails if there is none.
std::vector<JobRef> unfinished_jobs_named(Cluster& cluster, const std::string& name);
// The job that the first operand names. With none, it is the job that the caller has submitted
// last, within the past month.
JobRef named_or_latest_job(Cluster& cluster, const Strings& operands);
// The job, or the tasks of the array. Fails if there is no such job.
std::vector<JobView> find_job(Cluster& cluster, const JobRef& job);
// Picks out the jobs that have failed. For an array, it gives each task that has failed.
std::vector<JobRef> failed_tasks(Cluster& cluster, const std::vector<JobRef>& jobs);
// The job's tasks, once all have finished. `meanwhile` is called at least once a second.
std::vector<JobView> await_job(Cluster& cluster, const JobRef& job,
                               const std::function<void(const JobView&)>& on_change = {},
                               const std::function<void()>& meanwhile = {});
// The jobs that a rule holds until an operator approves them. An array appears once.
std::vector<JobView> jobs_awaiting_approval(Cluster& cluster);

}  // namespace berth::operations
