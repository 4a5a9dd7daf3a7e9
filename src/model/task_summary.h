// How the tasks of one array stand. The controller sums them up for berth's own clusters, and a
// command does the same from a foreign scheduler's listing. A plain job counts as one task.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/job.h"

namespace berth {

struct TaskCount {
    std::string word;  // the tasks' state_word()
    JobState state = JobState::pending;
    int tasks = 0;
};

struct TaskSummary {
    JobView leader;                 // the first of the jobs with the highest rank_in_array()
    std::vector<TaskCount> counts;  // in the order of their words
    // The tasks that have failed, in sets that ended in the same way: with the same state, cause
    // and exit code.
    std::vector<IndexSet> failures;

    int total() const;
};

// An array is shown by its task of the highest rank: one that runs, then one that waits, and
// otherwise the one that ended worst.
std::tuple<bool, bool, bool, bool> rank_in_array(const Job& job);

class TaskCounter {
public:
    void add(const JobView& view);
    // Empty if nothing has been added.
    std::optional<TaskSummary> summary() const;
    // Fails, as there is no such job, if nothing has been added.
    TaskSummary summary_of(const JobRef& job) const;

private:
    using EndingKey = std::tuple<JobState, Cause, EndReason, int>;

    std::optional<JobView> leader_;
    std::map<std::string, TaskCount> counts_;  // by word
    std::map<EndingKey, std::vector<int>> failures_;
};

}  // namespace berth
