// The part of the Agent that reads its GPUs, samples their jobs, and holds jobs to their shares.
#include <algorithm>

#include "base/format.h"
#include "node/agent/agent.h"
#include "node/agent/shared_load.h"
#include "node/hardware/gpu_driver.h"

namespace berth::node {
namespace {

// Asking the driver is most of an idle agent's work, and a launch asks afresh anyway.
constexpr int kTicksPerIdleReading = 5;
// Between the supervisor's own reports, a change in a GPU's load is told this often.
constexpr Seconds kNewsInterval{2};
// More than a desktop's small compute contexts hold.
constexpr Mib kIntrudingMemory = 1024;

bool is_news(const Activity& present, const Activity& told) {
    constexpr int kPercent = 5;
    constexpr Mib kMemory = 256;
    const auto is_alike = [](const GpuUse& one, const GpuUse& other) {
        if (!one.latest || !other.latest) return !one.latest && !other.latest;
        return std::abs(one.latest->busy - other.latest->busy) < kPercent &&
               std::abs(one.latest->memory - other.latest->memory) < kMemory;
    };
    return present.progress != told.progress ||
           !std::ranges::equal(present.gpus, told.gpus, is_alike);
}

}  // namespace

void Agent::wait_for_gpus(TrackedAttempt& attempt, Instant now) {
    attempt.awaited_round = machine_.gpus().ask();
    go_on_if_read(attempt, now);
}

void Agent::gpus_read(Instant now) {
    if (must_resend_hardware_) hardware_ = {};
    must_resend_hardware_ = false;
    refresh_hardware();
    for (auto& [id, attempt] : attempts_) go_on_if_read(attempt, now);
}

void Agent::go_on_if_read(TrackedAttempt& attempt, Instant now) {
    Strings gpus;
    if (attempt.waiting_launch) {
        for (const Gpu& gpu : attempt.waiting_launch->node_allocation().gpus)
            gpus.push_back(gpu.uuid);
    } else if (attempt.waiting_end) {
        gpus = attempt.waiting_end->gpus;
    }
    if (gpus.empty() || !machine_.gpus().has_read(gpus, attempt.awaited_round)) return;

    refresh_hardware();
    std::optional<Launch> launch = std::exchange(attempt.waiting_launch, {});
    if (launch) {
        start(attempt, std::move(*launch), now);
        return;
    }
    const std::optional<Report> report = std::exchange(attempt.waiting_end, {});
    if (report) send_report(attempt, *report, now);
}

// The controller chose by UUID, from a list that may be stale by now.
bool Agent::find_gpus(NodeAllocation& node_allocation) const {
    for (Gpu& gpu : node_allocation.gpus) {
        const auto present = std::ranges::find(hardware_.gpus, gpu.uuid, &Gpu::uuid);
        if (present == hardware_.gpus.end() || !present->fault.empty()) return false;
        if (present->occupied && !node_allocation.shares_gpus) return false;
        gpu = *present;
    }
    return true;
}

// NVML's own figures cover at most the last second, so reading less often would miss bursts of
// work.
void Agent::ask_gpus_if_due() {
    ++ticks_;
    const bool has_gpu_jobs = std::ranges::any_of(attempts_, [](const auto& entry) {
        const TrackedAttempt& attempt = entry.second;
        return attempt.waiting_launch || attempt.waiting_end ||
               (!attempt.report.outcome && !attempt.report.gpus.empty());
    });
    const auto may_come_free = [](const Gpu& gpu) { return gpu.occupied || !gpu.fault.empty(); };

    if (is_drained_ && !has_gpu_jobs) {
        // So that an operator can reset a card, change its slices or replace the driver.
        machine_.gpus().release();
    } else if (has_gpu_jobs || ticks_ % kTicksPerIdleReading == 0 ||
               !hardware_.gpu_problem.empty() ||
               std::ranges::any_of(hardware_.gpus, may_come_free)) {
        machine_.gpus().ask();
    }
}

void Agent::sample_gpus(Instant now) {
    const GpuSource& source = machine_.gpus();
    std::map<std::string, ProcessOwners> owners_by_gpu;
    const auto own_load = [&](const Report& report, const std::string& gpu) {
        std::optional<GpuLoad> load = source.load_of(gpu);
        if (!load || !report.shares_gpus) return load;
        if (!owners_by_gpu.contains(gpu)) owners_by_gpu[gpu] = source.owners_of(load->processes);
        load = part_of_load(*load, owners_by_gpu[gpu], report.attempt);
        enforce_share(report, gpu, *load);
        return load;
    };

    for (auto& [id, attempt] : attempts_) {
        if (!attempt.is_running() || attempt.report.gpus.empty()) continue;
        std::vector<std::optional<GpuLoad>> loads;
        std::vector<std::optional<GpuSample>> samples;
        for (const std::string& gpu : attempt.report.gpus) {
            const std::optional<GpuLoad>& load = loads.emplace_back(own_load(attempt.report, gpu));
            samples.push_back(load ? std::optional(GpuSample{load->busy, load->memory})
                                   : std::nullopt);
        }
        attempt.window.add(samples, idle_, now);
        attempt.hang_watch.add(loads, now);
        if (!attempt.report.ready || now - attempt.report.sent < kNewsInterval) continue;

        Activity activity = attempt.window.activity(idle_, now);
        attempt.hang_watch.judge(hang_window_, now, activity);
        if (is_news(activity, attempt.report.activity))
            send_report(attempt, Report(attempt.report), now);
    }
}

// This goes on where the driver enforces shares, in case it has not.
void Agent::enforce_share(const Report& report, const std::string& gpu, const GpuLoad& load) {
    const auto limit = report.gpu_memory_limits.find(gpu);
    if (limit == report.gpu_memory_limits.end() || load.memory <= limit->second) return;
    machine_.send_to_supervisor(
        report.attempt,
        Stop{.attempt = report.attempt,
             .gpu_memory_excess = formatted("it used {} MiB of GPU memory, and its share is {} MiB",
                                            load.memory, limit->second)});
}

// A card that has jobs on it always shows as occupied. So the controller needs a fault, to learn
// that what they leave free is not there to be given out.
void Agent::add_shared_card_faults(Hardware& hardware) {
    const GpuSource& source = machine_.gpus();
    for (Gpu& gpu : hardware.gpus) {
        const auto has_share_of_it = [&](const auto& entry) {
            const TrackedAttempt& attempt = entry.second;
            if (!attempt.waiting_launch)
                return attempt.is_running() && attempt.report.gpu_memory_limits.contains(gpu.uuid);
            const NodeAllocation& wanted = attempt.waiting_launch->node_allocation();
            return wanted.gpu_share && wanted.gpu_share->is_limit &&
                   std::ranges::count(wanted.gpus, gpu.uuid, &Gpu::uuid) > 0;
        };
        if (!gpu.occupied || !gpu.fault.empty() || std::ranges::none_of(attempts_, has_share_of_it))
            continue;

        const std::optional<GpuLoad> load = source.load_of(gpu.uuid);
        if (!load) continue;
        if (memory_outside_jobs(*load, source.owners_of(load->processes)) >= kIntrudingMemory ||
            is_unlisted_work(unlisted_memory(*load), gpu.memory))
            gpu.fault = "a process outside berth is using it";
    }
}

}  // namespace berth::node
