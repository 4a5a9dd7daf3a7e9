// GPUs that need no driver, for the unit tests and the fault simulator.
#pragma once

#include "node/agent/gpu_source.h"

namespace berth::node {

struct FixedGpus final : GpuSource {
    bool is_slow = false;  // so that only the test moves `read` on
    GpuRound asked = 0;
    GpuRound read = 0;
    bool is_held = false;
    std::map<std::string, GpuLoad> loads;
    ProcessOwners owners;

    GpuRound ask() override {
        is_held = true;
        ++asked;
        if (!is_slow) read = asked;
        return asked;
    }
    bool has_read(const Strings& /*gpus*/, GpuRound round) const override { return read >= round; }
    std::optional<GpuLoad> load_of(const std::string& gpu) const override {
        return loads.contains(gpu) ? std::optional(loads.at(gpu)) : std::nullopt;
    }
    ProcessOwners owners_of(const std::vector<GpuProcess>& /*processes*/) const override {
        return owners;
    }
    void release() override { is_held = false; }
};

}  // namespace berth::node
