// Which of a step's GPUs on a node each task sees.
#pragma once

#include <vector>

#include "dialects/options/settings.h"

namespace berth::slurm {

// If no field is set, every task sees every GPU.
struct GpuBinding {
    int gpus_per_task = 0;
    int tasks_per_gpu = 0;
    std::vector<std::vector<int>> map;  // the GPUs of each task in turn
};

// From --gpu-bind or --tres-bind, or else --ntasks-per-gpu, or else the step's GPUs for each task.
GpuBinding gpu_binding(const Settings& settings, int gpus_per_task);
// The GPUs among `gpus` that the node's task number `local` sees.
std::vector<int> bind_gpus(const GpuBinding& binding, const std::vector<int>& gpus, int local);

// These two read a binding's list, of GPUs or of CPUs, and give the numbers for each task in turn.
// An item may be repeated, as in "0*2,1*2". A mask is in hexadecimal: "0x3,0xc".
std::vector<std::vector<int>> parse_binding_map(std::string_view text);
std::vector<std::vector<int>> parse_binding_masks(std::string_view text);

}  // namespace berth::slurm
