#include "model/efficiency.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "model/rule_id.h"

namespace berth {
namespace {

constexpr double kHeadroom = 1.25;
// Less than a CUDA context with any work in it.
constexpr Mib kGpuMemoryInUse = 1024;

std::int64_t with_headroom(std::int64_t used, std::int64_t step) {
    return std::max<std::int64_t>(std::llround(std::ceil(static_cast<double>(used) * kHeadroom /
                                                         static_cast<double>(step))),
                                  1) *
           step;
}

bool was_read(const GpuUse& gpu) { return gpu.samples > 0 || gpu.peak_memory > 0; }

// A GPU whose load cannot be measured counts as used.
bool was_used(const GpuUse& gpu) {
    return gpu.samples == 0 || gpu.busy > 0 || gpu.peak_memory >= kGpuMemoryInUse;
}

// A job that ends within a minute, with no GPU seen in use, has most likely stopped before its
// work.
bool has_worked(const Efficiency& efficiency) {
    const auto was_seen_in_use = [](const GpuUse& gpu) {
        return gpu.busy > 0 || gpu.peak_memory >= kGpuMemoryInUse;
    };
    return efficiency.ran >= std::chrono::minutes{1} ||
           std::ranges::any_of(efficiency.gpus, was_seen_in_use);
}

bool may_hide_failure(const Submission& submission) {
    return std::ranges::any_of(submission.findings, [](const Finding& finding) {
        return has_rule(finding, RuleId::hidden_failure);
    });
}

Mib gpu_share_of(const Allocation& allocation) {
    for (const NodeAllocation& held : allocation) {
        if (held.gpu_share && held.gpu_share->is_limit && !held.gpus.empty())
            return memory_taken(*held.gpu_share, held.gpus.front());
    }
    return 0;
}

// For a job on one node that used one GPU. A job that had a whole card is offered a share only if
// that would leave half of the card to others.
Mib fitting_share(const NodeAllocation& held, const std::vector<GpuUse>& uses, Mib asked) {
    const auto used = std::ranges::find_if(uses, was_used);
    const Gpu& gpu = held.gpus.at(static_cast<std::size_t>(used - uses.begin()));
    if (used->peak_memory == 0 || gpu.slice) return asked;

    const Mib share = with_headroom(used->peak_memory, 1024);
    if (asked > 0) return std::min(share, asked);
    return !held.shares_gpus && share <= gpu.memory / 2 ? share : 0;
}

}  // namespace

std::optional<Efficiency> efficiency_of(const JobView& view) {
    const Job& job = view.job;
    // A foreign scheduler's job has had no attempt of berth's, so nothing was measured.
    if (!job.outcome || !job.attempt.started || job.attempt.number == 0 ||
        job.attempt.allocation.empty() || job.state == JobState::node_failed)
        return std::nullopt;

    const Outcome& outcome = *job.outcome;
    Efficiency result{.asked = {view.cpus(), 0, view.gpus(), view.spec().time_limit,
                                gpu_share_of(job.attempt.allocation)},
                      .peak_memory = outcome.peak_memory,
                      .ran = job.elapsed(outcome.at)};
    for (const NodeAllocation& node_allocation : job.attempt.allocation)
        result.asked.memory = std::max(result.asked.memory, node_allocation.memory);
    result.cpus_busy = in_hours(outcome.cpu_time) /
                       in_hours(std::max<Millis>(outcome.at - *job.attempt.started, Seconds{1}));
    if (std::ssize(outcome.gpus) == view.gpus() && std::ranges::all_of(outcome.gpus, was_read))
        result.gpus = outcome.gpus;

    Efficiency::Request& fitted = result.fitted = result.asked;
    result.has_worked = has_worked(result);
    // A job that was cut short, or may have been, has not shown what it needs.
    if (job.state != JobState::completed || may_hide_failure(*view.submission)) return result;
    fitted.cpus = std::clamp(static_cast<int>(std::ceil(result.cpus_busy * kHeadroom)),
                             std::min(view.nodes(), fitted.cpus), fitted.cpus);
    const Mib memory = with_headroom(outcome.peak_memory, outcome.peak_memory < 1024 ? 256 : 1024);
    fitted.memory = fitted.memory > 0 ? std::min(fitted.memory, memory) : memory;
    const Seconds time{
        with_headroom(result.ran.count(), result.ran < std::chrono::hours{4} ? 300 : 3600)};
    fitted.time = std::min(fitted.time.value_or(time), time);
    if (!result.gpus.empty())
        fitted.gpus = static_cast<int>(std::ranges::count_if(result.gpus, was_used));
    if (fitted.gpus == 0) fitted.gpu_share = 0;
    if (fitted.gpus == 1 && !result.gpus.empty() && view.nodes() == 1)
        fitted.gpu_share = fitting_share(job.attempt.allocation[0], result.gpus, fitted.gpu_share);
    return result;
}

std::string describe_use(const Efficiency& efficiency) {
    const Efficiency::Request& asked = efficiency.asked;
    Strings parts{formatted("{:.1f} of {}", efficiency.cpus_busy, counted(asked.cpus, "CPU")),
                  format_size(efficiency.peak_memory) +
                      (asked.memory > 0 ? " of " + format_size(asked.memory) : " of memory"),
                  format_duration(efficiency.ran) +
                      (asked.time ? " of " + format_duration(*asked.time) : "")};

    Strings busy;
    Mib peak = 0;
    for (const GpuUse& gpu : efficiency.gpus) {
        if (gpu.samples > 0) busy.push_back(formatted("{}%", gpu.busy));
        peak = std::max(peak, gpu.peak_memory);
    }
    if (!efficiency.gpus.empty()) {
        parts.push_back(formatted(
            "{} of {} ({}, up to {} of {})", std::ranges::count_if(efficiency.gpus, was_used),
            counted(asked.gpus, "GPU"), busy.empty() ? "load not known" : join(busy, " ") + " busy",
            format_size(peak),
            asked.gpu_share > 0 ? "a share of " + format_size(asked.gpu_share) : "their memory"));
    } else if (asked.gpus > 0) {
        parts.push_back(counted(asked.gpus, "GPU") + " not measured");
    }
    return join(parts, ", ");
}

std::string fitting_options(const Efficiency& efficiency) {
    if (!efficiency.has_worked) return {};

    const auto& [asked, fitted] = std::tie(efficiency.asked, efficiency.fitted);
    Strings options;
    if (fitted.gpus != asked.gpus) options.push_back(formatted("--gpus {}", fitted.gpus));
    if (fitted.cpus != asked.cpus) options.push_back(formatted("--cpus {}", fitted.cpus));
    if (fitted.memory != asked.memory) options.push_back("--mem " + format_size(fitted.memory));
    if (fitted.time && fitted.time != asked.time)
        options.push_back("--time " + format_duration(*fitted.time));
    if (fitted.gpu_share > 0 && fitted.gpu_share != asked.gpu_share)
        options.push_back("--gpu-share " + format_size(fitted.gpu_share));
    return join(options, " ");
}

}  // namespace berth
