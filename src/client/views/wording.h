// Jobs in plain words, for berth's own commands.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"
#include "model/job_query.h"
#include "model/wording.h"
#include "os/diagnostic.h"
#include "protocol/messages/requests.h"

namespace berth::views {

// Where the job runs, why it waits, or how it ended.
std::string describe_status(const JobView& view);
// "n1 (GPU 0,1), n2", or "n1 (6G of GPU 0)".
std::string describe_allocation(const Allocation& allocation);
// "2", or for shares "6G" and "2x0.25".
std::string gpus_cell(const JobView& view);
// The figures by which a running job was found to be hung; empty if it is not.
std::string hang_evidence(const Job& job);
// How the job's previous run ended, if a GPU fault or a hang ended it; otherwise empty.
std::string gpu_trouble_in_last_run(const JobView& view);
// The mean of the latest samples of the job's GPUs, in per cent. Empty if none has a load.
std::optional<int> present_gpu_load(const Job& job);
// "3m10s / 1h".
std::string time_used(const JobView& view, Instant at);
std::string_view state_of(const Node& node);
Colour colour_of(JobState state);

// What is running, then what waits in the order in which it will start, then the latest to finish.
void sort_for_watching(std::vector<JobView>& jobs);

// The tasks of one array as a single job, which is that of the highest rank_in_array().
JobView as_one(const std::vector<JobView>& tasks);
// The task without what is only its own: its id, its index and its logs.
JobView as_whole_array(JobView task);

}  // namespace berth::views
