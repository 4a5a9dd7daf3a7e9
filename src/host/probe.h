// A node's hardware: this machine's own, within what the site declares, or wholly as declared.
#pragma once

#include <optional>

#include "host/nvml.h"
#include "model/node.h"
#include "model/site.h"

namespace berth {

class Probe {
public:
    Probe(const DeclaredNode& declared, bool cpu_is_core, bool emulate);

    // CPUs and memory are read once, and real GPUs each time.
    Hardware hardware();

private:
    Hardware fixed_;
    std::optional<DeclaredGpus> declared_gpus_;
    std::optional<Nvml> nvml_;
};

}  // namespace berth
