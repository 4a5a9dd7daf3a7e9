#include "model/repeats.h"

#include <algorithm>

#include "base/format.h"

namespace berth {
namespace {

constexpr Seconds kLongestDefaultLead{300};
// A service that has stayed up this long is restarted with the shortest pause again.
constexpr Seconds kSteadyRun{300};

// 2 s before the first, and twice as long before each further one.
Seconds pause_before(int repeat) {
    constexpr int kMostDoublings = 10;
    return std::min(Seconds{1 << std::min(repeat, kMostDoublings)}, kLongestPause);
}

bool is_worth_a_retry(const Repeats& repeats, const Outcome& outcome) {
    const int code = outcome.status.shell_code();
    if (!repeats.retry_codes.empty())
        return outcome.cause == Cause::exited && std::ranges::count(repeats.retry_codes, code) > 0;
    return outcome.cause == Cause::exited ? code != 0 : outcome.cause != Cause::time_limit;
}

Warning default_warning(Seconds time_limit) {
    constexpr int kPartsOfLimit = 5;
    return {.signal = kDefaultWarning,
            .before_limit = std::clamp(time_limit / kPartsOfLimit, Seconds{1}, kLongestDefaultLead),
            .target = SignalTarget::handlers};
}

}  // namespace

// The last run is not warned unasked, so that it has all its time.
std::optional<Warning> warning_for_run(const JobSpec& spec, const Job& job) {
    if (spec.stopping.warning) return spec.stopping.warning;
    if (!spec.time_limit || job.continuations >= spec.repeats.continuations) return std::nullopt;
    return default_warning(*spec.time_limit);
}

Repeat repeat_after(const Repeats& repeats, const Job& job, const Outcome& outcome) {
    const bool may_continue = job.continuations < repeats.continuations;
    switch (outcome.cause) {
    case Cause::cancelled:
    case Cause::declined:
    case Cause::unaccounted: return Repeat::none;
    // Lightning answers the warning by saving its work and requeueing the job.
    case Cause::requeued:
        return may_continue && outcome.was_warned ? Repeat::continuation : Repeat::none;
    default: break;
    }
    if (repeats.is_service) return Repeat::restart;

    // A program that has saved its work may leave with any exit code, and 0 too.
    const bool is_out_of_time = outcome.cause == Cause::time_limit
                                    ? outcome.reason != EndReason::cpu_time_limit
                                    : outcome.cause == Cause::exited && outcome.was_warned;
    if (is_out_of_time && may_continue) return Repeat::continuation;
    const bool may_retry = job.retries < repeats.retries;
    return may_retry && is_worth_a_retry(repeats, outcome) ? Repeat::retry : Repeat::none;
}

bool overruns_continuations(const Repeats& repeats, const Job& job, const Outcome& outcome) {
    const bool has_used_all =
        repeats.continuations > 0 && job.continuations >= repeats.continuations;
    return has_used_all && outcome.cause == Cause::requeued && outcome.was_warned &&
           outcome.reason == EndReason::none && !job.attempt.give_way_at;
}

void count_repeat(Repeat repeat, Job& job, Instant now) {
    switch (repeat) {
    case Repeat::none: break;
    case Repeat::continuation: ++job.continuations; break;
    case Repeat::retry:
        ++job.retries;
        job.pause_until = now + pause_before(job.retries);
        break;
    case Repeat::restart:
        job.short_runs = job.elapsed(now) >= kSteadyRun ? 1 : job.short_runs + 1;
        job.pause_until = now + pause_before(job.short_runs);
        break;
    }
}

std::string describe_repeat(Repeat repeat, const Repeats& repeats, const Job& job) {
    switch (repeat) {
    case Repeat::retry: return formatted("retry {} of {}", job.retries, repeats.retries);
    case Repeat::continuation:
        return formatted("continuation {} of {}", job.continuations, repeats.continuations);
    case Repeat::restart: return "restart of the service";
    case Repeat::none: break;
    }
    return {};
}

std::string describe(const Repeats& repeats) {
    if (repeats.is_service) return "whenever it ends";

    Strings parts;
    if (repeats.retries > 0) {
        const std::string codes = IndexSet::of(repeats.retry_codes).text();
        parts.push_back(formatted("{} if it {}", counted(repeats.retries, "time"),
                                  codes.empty() ? "fails" : "exits with " + codes));
    }
    if (repeats.continuations > 0)
        parts.push_back(counted(repeats.continuations, "time") + " at its time limit");
    return join(parts, ", and ");
}

std::string latest_first_node(const Job& job) {
    const bool is_between_runs = !job.attempt.logs && !job.earlier_runs.empty();
    const Allocation& nodes =
        is_between_runs ? job.earlier_runs.back().allocation : job.attempt.allocation;
    return nodes.empty() ? "" : nodes.front().node;
}

std::optional<Logs> logs_so_far(const Job& job) {
    const std::optional<Logs>& latest = job.attempt.logs;
    const bool ended_between_runs = job.finished() && !latest && !job.earlier_runs.empty();
    if (ended_between_runs && !job.earlier_logs) return job.earlier_runs.back().logs;

    const bool has_moved =
        latest && job.earlier_logs && latest->output.path != job.earlier_logs->output.path;
    return job.earlier_logs && !has_moved ? job.earlier_logs : latest;
}

}  // namespace berth
