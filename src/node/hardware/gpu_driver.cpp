#include "node/hardware/gpu_driver.h"

#include <array>

#include "base/error.h"
#include "node/hardware/nvidia.h"

namespace berth::node {

std::unique_ptr<GpuDriver> open_gpu_driver() {
    constexpr std::array kVendors{open_nvidia_driver};
    for (const auto open : kVendors) {
        if (std::unique_ptr<GpuDriver> driver = open()) return driver;
    }
    fail(Code::system, "no NVIDIA driver was found");
}

}  // namespace berth::node
