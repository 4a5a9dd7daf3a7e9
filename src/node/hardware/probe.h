// A node's hardware: this machine's own, within what the site declares, or wholly as declared.
#pragma once

#include <optional>

#include "model/node.h"
#include "model/site.h"
#include "protocol/messages/gpus.h"

namespace berth::node {

class Probe {
public:
    // Reads the CPUs and memory, and tries out confinement.
    void configure(const DeclaredNode& declared, const NodeRules& rules);
    // False for a login node, and for one that is emulated.
    bool needs_gpu_driver() const { return needs_gpu_driver_; }
    const Confinement& confinement() const { return fixed_.confinement; }
    // The hardware, with the GPUs that the driver has listed.
    Hardware hardware(const GpuAnswer& from_driver) const;
    // The same for a command, which can wait while the driver is asked.
    Hardware read_hardware() const;

private:
    Hardware fixed_;
    std::optional<DeclaredGpus> declared_gpus_;
    bool needs_gpu_driver_ = false;
    Seconds gpu_timeout_{0};
};

}  // namespace berth::node
