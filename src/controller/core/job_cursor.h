// Goes through the jobs that a filter picks, in order of submission and task.
//
// The cursor moves a stretch at a time, and the State may change in between. A stretch takes a
// millisecond or two however large the arrays, the history or the filter are, and the cursor holds
// only a stretch of jobs.
//
//   find the submissions   those named, or those with a job that ended lately, or simply the queue
//   for each of them       its jobs from memory, or else from the ledger through a TaskReader
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "controller/core/job_selection.h"
#include "controller/core/state.h"
#include "controller/core/task_reader.h"

namespace berth::controller {

// About how many bytes of a job's encoding have no small bound.
std::size_t rough_size(const JobView& view);

class JobCursor {
public:
    using Visit = std::function<void(JobView)>;
    using VisitBrief = std::function<void(BriefJob)>;

    static constexpr int kStretch = 512;  // units of work, of which a small job takes one

    JobCursor(const State& state, JobFilter filter);

    // Returns whether there may be more. `visit_brief` may be empty.
    bool go_on(State& state, const Visit& visit, const VisitBrief& visit_brief = {});
    // About how many bytes the cursor holds.
    std::size_t weight() const;

private:
    void find_named(State& state);
    void find_ended(State& state);
    bool open_next_submission(State& state, const VisitBrief& visit_brief);
    void open_named(State& state, const NamedJobs& named);
    void open_queued(const State& state, const Entry& entry, const VisitBrief& visit_brief);
    void visit_next(State& state, const Visit& visit);

    JobFilter filter_;
    JobMatcher matcher_;
    int work_ = 0;  // done in this stretch

    // When jobs are named.
    std::map<JobId, NamedJobs> unresolved_;  // by an id that may be a submission's or a task's own
    std::map<JobId, NamedJobs> named_;       // by submission

    // When finished jobs are asked for. The queue's submissions are listed at the start, since one
    // may leave the queue before its turn.
    std::vector<JobId> submissions_;
    std::optional<Ending> unread_before_;  // empty once every ending has been read
    std::int64_t endings_read_ = 0;

    JobId reached_ = 0;                     // the submission that is being visited
    std::map<JobId, JobView> queued_sets_;  // as they were at the start, since tasks may split off
    std::deque<JobId> queued_;              // its unfinished jobs that have yet to be visited
    std::optional<TaskReader> stored_;
    Job spare_;  // for JobTable::peek()
};

}  // namespace berth::controller
