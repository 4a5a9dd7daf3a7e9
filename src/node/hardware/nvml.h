// NVIDIA's GPUs, through NVML. The library is loaded at run time, so one build serves hosts with
// and without a driver.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/activity.h"
#include "model/node.h"

namespace berth::node {

struct GpuList {
    std::vector<Gpu> gpus;  // in PCI order
    std::string problem;
};

class Nvml {
public:
    Nvml();
    Nvml(const Nvml&) = delete;
    Nvml(Nvml&&) = delete;
    Nvml& operator=(const Nvml&) = delete;
    Nvml& operator=(Nvml&&) = delete;
    ~Nvml();

    // Asks the driver afresh each time.
    GpuList list_gpus();
    // Samples a GPU that the last list_gpus() found.
    std::optional<GpuSample> sample(const std::string& uuid);

private:
    struct Library;
    std::unique_ptr<Library> library_;
};

}  // namespace berth::node
