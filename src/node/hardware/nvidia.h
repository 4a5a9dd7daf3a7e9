// NVIDIA's GPUs, through NVML. The library is loaded at run time, so one build serves hosts with
// and without a driver.
#pragma once

#include <memory>

#include "node/hardware/gpu_driver.h"

namespace berth::node {

// Null if NVML is not installed. Fails if it is, and cannot be used.
std::unique_ptr<GpuDriver> open_nvidia_driver();

}  // namespace berth::node
