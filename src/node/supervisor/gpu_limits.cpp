#include "node/supervisor/gpu_limits.h"

#include "base/error.h"
#include "config/layout/layout.h"
#include "node/supervisor/helper_process.h"
#include "os/process.h"

namespace berth::node {

Counts gpu_memory_limits_of(const NodeAllocation& node_allocation) {
    const std::optional<GpuShare>& share = node_allocation.gpu_share;
    Counts limits;
    if (!share || !share->is_limit) return limits;
    for (const Gpu& gpu : node_allocation.gpus) {
        if (const Mib limit = memory_taken(*share, gpu); limit > 0) limits[gpu.uuid] = limit;
    }
    return limits;
}

bool set_gpu_memory_limits(const Counts& limits, const std::string& cgroup, Millis timeout) {
    const auto set_all = [&](const BeginStep& begin) {
        for (const auto& [gpu, limit] : limits) {
            begin("the GPU driver", timeout);
            const ExitStatus status = wait_for(spawn(
                {Installation().daemon(), "limit-gpu-memory", gpu, cgroup, std::to_string(limit)}));
            if (status.shell_code() != 0) fail(Code::system, "the GPU driver refused the limit");
        }
        return std::string();
    };
    return !run_in_helper(set_all).error;
}

}  // namespace berth::node
