// How an array's tasks stand and why some have failed, for `berth show`, `berth why` and the API.
#pragma once

#include <string>
#include <vector>

#include "client/checks/diagnosis.h"
#include "model/task_summary.h"
#include "os/diagnostic.h"

namespace berth::views {

// Tasks that have failed for the same reason.
struct FailureGroup {
    // The example's. If no cause is known, the message says how the tasks ended.
    checks::Diagnosis cause;
    JobRef example;
    IndexSet tasks;
    int unread = 0;  // those of the tasks whose logs were not read
};

struct ArrayReport {
    TaskSummary summary;
    std::vector<FailureGroup> failures;  // the largest first
    int unread = 0;                      // the failed tasks whose logs were not read
};

// "939 completed, 61 failed".
std::string describe_counts(const TaskSummary& summary);
// A paragraph for each group; empty if no task has failed.
std::string describe_failures(const ArrayReport& report, Palette palette);

// False for a plain job, one task, or tasks that have all had the same life so far.
bool has_several_jobs(const TaskSummary& summary);
// The tasks as a single job, as as_one() gives it.
JobView whole_of(const TaskSummary& summary);

}  // namespace berth::views
