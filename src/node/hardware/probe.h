// A node's hardware: this machine's own, within what the site declares, or wholly as declared.
#pragma once

#include <optional>

#include "model/node.h"
#include "model/site.h"
#include "node/hardware/nvml.h"

namespace berth::node {

class Probe {
public:
    // Reads the CPUs and memory, and tries out confinement.
    void configure(const DeclaredNode& declared, const NodeRules& rules);
    // Real GPUs are read each time.
    Hardware hardware();
    std::optional<GpuSample> sample(const std::string& gpu) {
        return nvml_ ? nvml_->sample(gpu) : std::nullopt;
    }

private:
    Hardware fixed_;
    std::optional<DeclaredGpus> declared_gpus_;
    std::optional<Nvml> nvml_;
};

}  // namespace berth::node
