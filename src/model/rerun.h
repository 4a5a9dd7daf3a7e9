// What a job asks for when it is submitted again as a new job. `berth rerun` goes by this, and so
// does the controller for a token, whose bearer never sees the job's script.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/job.h"

namespace berth {

class Rerun {
public:
    Rerun(JobRef job, bool only_failed) : job_(std::move(job)), only_failed_(only_failed) {}

    // Takes each of the jobs that the reference means. Refuses one that `caller` may not run again.
    void add(const JobView& view, uid_t caller);

    // Fails if nothing that was added is to run again, and so does spec().
    const Submission& original() const;
    // Those that are to run again; empty outside an array.
    IndexSet tasks() const;
    // The request as its owner made it, for those tasks. It does not wait for the jobs or the time
    // that the original waited for.
    JobSpec spec() const;

    // The command that does the same: "berth rerun 12 --failed".
    std::string command() const;

private:
    JobRef job_;
    bool only_failed_;
    std::shared_ptr<const Submission> original_;
    bool has_any_to_run_ = false;
    std::vector<int> indices_;
};

// Fails unless the job is the caller's. Its script and environment are for nobody else to run.
void require_own_script(const JobRef& job, const Submission& submission, uid_t caller);

// What a snapshot's list of jobs has for a submission that runs it. One task stands for an array,
// since an array leaves the history whole.
JobRef snapshot_keeper(JobId submission, const JobSpec& spec);

}  // namespace berth
