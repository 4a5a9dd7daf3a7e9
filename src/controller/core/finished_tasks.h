// Tells how a submission's finished tasks ended.
//
// The ledger finds a job that is a single task at once. Tasks that ended together, as when they are
// cancelled while they wait, share a record, and it can only list all such records. So those are
// cached here for recently named submissions.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "controller/core/tally.h"
#include "controller/core/task_index.h"
#include "model/ledger.h"

namespace berth::controller {

constexpr IndexRange kAllIndices{.first = 0, .last = kMaxIndex};

using VisitStored = std::function<void(const JobView&)>;
// Reads the array's jobs that are a single task within `ranges`, and perhaps some near them, a page
// at a time. `visit` may write to the ledger.
void each_single_task(Ledger& ledger, JobId submission, std::vector<IndexRange> ranges,
                      const VisitStored& visit, const std::function<bool()>& has_enough = {});
// The same for all of a submission's jobs.
void each_stored_job(Ledger& ledger, JobId submission, const VisitStored& visit);

class FinishedTasks {
public:
    // `tasks` are all those of one job, and so are empty outside arrays.
    using Visit = std::function<void(const IndexSet& tasks, const TaskStatus& status)>;

    explicit FinishedTasks(Ledger& ledger) : ledger_(ledger) {}

    // Visits each finished job of the submission `ref.id` that has any of the named tasks.
    void each(const JobRef& ref, const Visit& visit);
    // Call it whenever a job is stored as finished, or is no longer finished.
    void note(const Job& job);

private:
    struct Record {
        IndexSet tasks;
        TaskStatus status;
    };
    struct Records {
        std::map<JobId, Record> by_id;
        TaskIndex<JobId> by_task;
    };

    const Records& records_of(JobId submission);
    void add(Records& records, const Job& job);
    void clear();

    Ledger& ledger_;
    std::map<JobId, Records> submissions_;
    std::size_t size_ = 0;       // the records and their ranges that were added since clear()
    std::size_t size_read_ = 0;  // `size_` after the last read of the ledger
};

}  // namespace berth::controller
