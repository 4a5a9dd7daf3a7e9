// srun inside a job: how many tasks, and what each is told. A step stays on the job's first node.
#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "dialect/draft.h"

namespace berth::slurm {

struct Task {
    Environment environment;
    std::string output;  // empty to share srun's own
    std::string error;
};

struct Step {
    std::vector<Task> tasks;
    std::string node;
    std::string folder;  // empty for srun's own
    bool label = false;
    bool append = false;
    bool kill_on_bad_exit = false;
    Strings warnings;

    // What the step takes of the job for itself, so that parallel steps wait for each other.
    Strings job_gpus;  // as CUDA_VISIBLE_DEVICES names them
    int job_cpus = 0;
    int gpus = 0;
    int cpus = 0;
    int gpus_per_task = 0;
};

// Tells the tasks of the GPUs that the step has been given.
void deal_gpus(Step& step, const Strings& gpus);

// `job` is srun's environment, and `number` counts the job's steps from 0.
Step plan_step(const Settings& settings, const Environment& job, int number);
// The sbatch settings of a job that can hold this step.
Settings allocation_for(const Settings& step);
// Adapts such a job, whose script is srun with the step's own options, to run `words`.
void make_one_step_job(Draft& draft, const Strings& words);

}  // namespace berth::slurm
