// What NVIDIA's signs of trouble mean for a card and its jobs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/node.h"
#include "node/hardware/nvml.h"

namespace berth::node {

struct NvidiaHealth {
    int card_failure = nvml::kSuccess;
    std::optional<unsigned> recovery_action;  // NVIDIA's own verdict, from driver 570
    std::optional<std::uint64_t> xid;         // the first that calls for action
    bool has_failed_memory = false;           // a bad row of memory could not be replaced
    std::string fabric_problem;
    bool lacks_slices = false;  // in MIG mode
};

// Most Xids are a program's own fault, or harmless.
bool calls_for_action(std::uint64_t xid);
// Sets the GPU's fault, or clears it.
void note_health(const NvidiaHealth& health, Gpu& gpu);

}  // namespace berth::node
