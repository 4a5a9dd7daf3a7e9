// Reads one submission's jobs from the ledger in order of task, a batch at a time.
//
// The jobs that are sets of tasks are read at the start, and the single tasks later. A task that
// splits off from a set meanwhile has been counted with that set, so it is passed over. Each task
// is therefore read exactly once, however the array changes.
#pragma once

#include <deque>
#include <optional>
#include <set>

#include "controller/core/state.h"

namespace berth::controller {

class TaskReader {
public:
    // With no `tasks`, all of them. Leaves out the jobs that ended before `since`.
    TaskReader(State& state, JobId submission, IndexSet tasks, Instant since);

    // While this holds, call read_batch() and not take().
    bool needs_batch() const { return singles_.empty() && !unread_.empty(); }
    // Returns the work that it took, in jobs read.
    int read_batch(State& state);
    // The next job, cut down to the tasks that are wanted. Empty at the end.
    std::optional<JobView> take();

private:
    JobId submission_;
    Instant since_;
    JobId last_id_;  // at the start; later ids are of tasks that have split off
    std::set<JobId> set_ids_;
    std::deque<JobView> sets_;
    std::deque<JobView> singles_;
    std::deque<IndexRange> unread_;
};

}  // namespace berth::controller
