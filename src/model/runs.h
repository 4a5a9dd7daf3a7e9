// The runs of a job that has run more than once.
#pragma once

#include <string_view>
#include <vector>

#include "model/job.h"

namespace berth {

// Adds the job's attempt, which has started and is over, to its earlier runs.
void keep_run(Job& job, const Outcome& outcome, JobState state);
// The job as it would have been shown if it had finished with this run.
JobView view_of_run(const JobView& view, const Run& run);
// Each job, after a view of each of its earlier runs.
std::vector<JobView> with_earlier_runs(std::vector<JobView> jobs);
// "preempted", "requeued", or else the name of the run's state.
std::string_view ending_of(const Run& run);

}  // namespace berth
