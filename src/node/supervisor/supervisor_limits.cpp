// How a supervisor measures its job, and ends it when it is over a limit other than its time.
#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "node/supervisor/gpu_limits.h"
#include "node/supervisor/supervisor.h"

namespace berth::node {
namespace {

// The longest gap between samples of a job that has a limit on a total.
constexpr Seconds kLimitCheck{5};

}  // namespace

// If the driver will not hold the job to its share, the agent still ends a job that is over.
void Supervisor::limit_gpu_memory() {
    report_.gpu_memory_limits = gpu_memory_limits_of(launch_.node_allocation());
    if (launch_.share_enforcement == ShareEnforcement::by_driver &&
        !report_.gpu_memory_limits.empty())
        report_.was_limit_refused = !host_.limit_gpu_memory(report_.gpu_memory_limits);
}

// A sample may read all of /proc, so samples grow rarer as the job grows older.
void Supervisor::take_sample() {
    next_sample_.reset();
    if (report_.outcome) return;
    host_.measure(report_.usage);
    Millis longest = std::max(launch_.rules.idle.cpu_interval(), kFirstSample);
    if (!report_.gpus.empty())
        longest = std::clamp(Millis(launch_.rules.hang_window) / 4, kFirstSample, longest);
    if (spec().limits.cpu_time > Seconds{0} || spec().limits.needs_a_count())
        longest = std::min<Millis>(longest, kLimitCheck);
    next_sample_ = clock_.steady() + std::clamp<Millis>(running_time() / 2, kFirstSample, longest);
    if (has_news()) host_.send_to_agent(report_);
    if (!is_stopping_ && !has_script_ended_) enforce_limits();
}

void Supervisor::enforce_limits() {
    const Limits& limits = spec().limits;
    const ProcessTotals totals = limits.needs_a_count() ? host_.count_processes() : ProcessTotals{};
    const auto end_for = [&](EndReason reason, Cause cause) {
        outcome_.reason = reason;
        stop(cause, spec().stopping.on_cancel);
    };

    if (limits.cpu_time > Seconds{0} && report_.usage.cpu_time > limits.cpu_time) {
        end_for(EndReason::cpu_time_limit, Cause::time_limit);
    } else if (limits.virtual_memory > 0 && totals.virtual_memory > limits.virtual_memory) {
        end_for(EndReason::virtual_memory_limit, Cause::out_of_memory);
    } else if (limits.processes > 0 && totals.processes > limits.processes) {
        end_for(EndReason::process_limit, Cause::cancelled);
    } else if (limits.threads > 0 && totals.threads > limits.threads) {
        end_for(EndReason::thread_limit, Cause::cancelled);
    }
}

void Supervisor::end_for_gpu_memory(const std::string& excess) {
    if (is_stopping_ || has_script_ended_ || report_.outcome) return;
    outcome_.reason = EndReason::gpu_memory_limit;
    outcome_.detail = excess;
    pass_on({.serial = last_notice_ + 1,
             .text = formatted("job {} is being ended: {}. Ask for a larger share, or keep below "
                               "$BERTH_GPU_MEMORY_LIMIT_MB",
                               launch_.view.job.ref().text(), excess)});
    stop(Cause::out_of_memory, {SIGTERM});
}

// The kernel ends a process at a limit without telling the supervisor.
void Supervisor::note_silent_limits(const Usage& total) {
    constexpr Millis kRounding{100};
    if (outcome_.cause != Cause::exited) return;

    const Seconds cpu_limit = spec().limits.cpu_time;
    const bool has_failed = outcome_.status.shell_code() != 0;
    if (host_.ran_out_of_memory()) {
        outcome_.cause = Cause::out_of_memory;
    } else if (has_failed && cpu_limit > Seconds{0} && total.cpu_time + kRounding >= cpu_limit) {
        outcome_.cause = Cause::time_limit;
        outcome_.reason = EndReason::cpu_time_limit;
        report_.usage.cpu_time = total.cpu_time;
    } else {
        return;
    }
    write_ending_notice();
}

}  // namespace berth::node
