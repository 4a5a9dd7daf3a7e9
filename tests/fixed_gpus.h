// GPUs that need no driver, for the unit tests and the fault simulator.
#pragma once

#include <functional>

#include "node/agent/gpu_source.h"

namespace berth::node {

struct FixedGpus final : GpuSource {
    bool is_slow = false;  // so that only the test moves `read` on
    std::function<void(GpuRound)> on_slow_question;
    GpuRound asked = 0;
    GpuRound read = 0;

    GpuRound ask() override {
        ++asked;
        if (!is_slow) read = asked;
        if (is_slow && on_slow_question) on_slow_question(asked);
        return asked;
    }
    bool has_read(const Strings& /*gpus*/, GpuRound round) const override { return read >= round; }
    std::optional<GpuLoad> load_of(const std::string& /*gpu*/) const override { return {}; }
    ProcessOwners owners_of(const std::vector<GpuProcess>& /*processes*/) const override {
        return {};
    }
    void release() override {}
};

}  // namespace berth::node
