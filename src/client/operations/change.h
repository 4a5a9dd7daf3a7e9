// Changes jobs that are already in the queue.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/cluster.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// Cancels, holds, releases or requeues. With no jobs named, it acts on all of the caller's to which
// the verb applies. There is a result for each job.
std::vector<ActResult> act(Cluster& cluster, Verb verb, std::vector<JobRef> jobs);
// Cancels every user's jobs, and waits for them to end.
void cancel_all_jobs(Cluster& cluster);

// `options` are those of `berth change`. What they do not name stays as it is.
Findings change(BerthCluster& cluster, const JobRef& job, const Settings& options);

struct Revision {
    std::optional<Error> refusal;
    Findings findings;
};
// For scontrol, qalter and bmod, which go on to the next job after a refusal.
class Reviser {
public:
    // Reads all the jobs in one listing.
    Reviser(BerthCluster& cluster, const std::vector<JobRef>& jobs);

    // `job` is one of those. `change_of` makes the change from the job as it was listed.
    Revision revise(const JobRef& job, const std::function<JobChange(const JobView&)>& change_of);

private:
    const JobView* find(const JobRef& job) const;

    BerthCluster& cluster_;
    std::vector<JobView> views_;
    // Positions in `views_`.
    std::multimap<JobId, std::size_t> by_id_;  // under both the job's id and its submission's
    std::map<std::pair<JobId, int>, std::size_t> single_tasks_;
    std::multimap<JobId, std::size_t> sets_of_tasks_;
};

struct Destination {
    std::optional<std::string> queue;  // by default, one in which the job would start now
    bool outright = false;             // leave the job's own queue, even if it could be a guest
};
struct Move {
    std::string queue;
    bool as_guest = false;    // so the job stays in its own queue too
    bool may_requeue = true;  // otherwise a guest that must give way is cancelled
    Findings findings;
};
// Refuses a queue on whose nodes the job's script is certain to fail.
Move move_job(BerthCluster& cluster, const JobRef& job, const Destination& destination);

}  // namespace berth::operations
