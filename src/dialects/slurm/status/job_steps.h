// A job's steps as Slurm lists them: its script, and each srun.
#pragma once

#include "model/job.h"

namespace berth::slurm {

struct StepUse {
    Millis cpu_time{0};                // of all its tasks
    std::int64_t most_memory_kib = 0;  // of any one task
    std::int64_t mean_memory_kib = 0;
};

struct ListedStep {
    std::string id;  // "batch", "interactive" or a number
    StepRecord record;
    std::string_view state;
    ExitStatus status;
    std::optional<Instant> ended;
    std::optional<StepUse> use;  // not for an srun that has yet to end

    Seconds elapsed(Instant now) const;
};

// The script, or the session, comes first. `view.steps` has the rest.
std::vector<ListedStep> steps_of(const JobView& view);
// "cpu=2,gres/gpu=1,mem=4G,node=1".
std::string step_tres(const StepRecord& record);
// Slurm's record of how a job's script or session ended.
ExitStatus recorded_status(const Job& job);

// "12", "12.0" or "12_3.batch".
struct StepRef {
    JobRef job;
    std::string step;  // empty for the job and all its steps
};
// "12,13_[4,5].0 14". A refusal starts with `complaint`.
std::vector<StepRef> parse_steps(std::string_view list, std::string_view complaint);
std::vector<JobRef> jobs_of(const std::vector<StepRef>& steps);
// Whether `wanted` has that step of the job. An empty `step` stands for the job's own line, and an
// empty `wanted` has everything.
bool is_wanted(const std::vector<StepRef>& wanted, const Job& job, std::string_view step);

}  // namespace berth::slurm
