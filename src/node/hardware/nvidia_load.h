// What an NVIDIA card or slice is doing, and who is using it.
#pragma once

#include "node/hardware/nvml_calls.h"
#include "protocol/messages/gpus.h"

namespace berth::node {

// Fills in the reading's load, and its GPU's `memory` and `occupied`.
void read_nvidia_load(NvmlCalls& calls, nvml::Device device, GpuReading& reading);

}  // namespace berth::node
