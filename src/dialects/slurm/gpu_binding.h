// Which of a step's GPUs on a node each task sees.
#pragma once

#include <vector>

#include "dialects/options/settings.h"

namespace berth::slurm {

// If no field is set, every task sees every GPU.
struct GpuBinding {
    int gpus_per_task = 0;
    int tasks_per_gpu = 0;
    std::vector<int> map;  // a GPU for each task in turn
};

// From --gpu-bind, or else --ntasks-per-gpu, or else the step's GPUs for each task.
GpuBinding gpu_binding(const Settings& settings, int gpus_per_task);
// The GPUs among `gpus` that the node's task number `local` sees.
std::vector<int> bind_gpus(const GpuBinding& binding, const std::vector<int>& gpus, int local);

}  // namespace berth::slurm
