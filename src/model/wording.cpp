#include "model/wording.h"

#include "base/format.h"
#include "base/signal_names.h"
#include "model/repeats.h"
#include "model/runs.h"

namespace berth {
namespace {

std::string describe_condition(const Condition& condition) {
    const std::string job = "job " + condition.job.text();
    switch (condition.milestone) {
    case Milestone::started: return job + " to start";
    case Milestone::succeeded: return job + " to succeed";
    case Milestone::failed: return job + " to fail";
    case Milestone::ended: return job + " to end";
    case Milestone::namesakes_ended: return "earlier jobs of its name to end";
    case Milestone::appointed: return "the jobs that are to come before it";
    default: return "a count of the tasks of " + job;
    }
}

// Describes the first condition with that verdict. Under a negation there may be none.
std::string condition_in_the_way(const JobView& view, Truth verdict) {
    std::string found;
    std::size_t index = 0;
    each_leaf(view.spec().dependency, [&](const Condition& condition) {
        const bool fits = index < view.verdicts.size() && view.verdicts[index] == verdict;
        ++index;
        if (fits && found.empty()) found = describe_condition(condition);
    });
    return found;
}

// Empty unless the job was ended at one of its Limits.
std::string passed_limit(EndReason reason, const Limits& limits) {
    switch (reason) {
    case EndReason::cpu_time_limit: return format_duration(limits.cpu_time) + " of CPU time";
    case EndReason::virtual_memory_limit:
        return format_size(limits.virtual_memory) + " of virtual memory";
    case EndReason::process_limit: return formatted("{} on processes", limits.processes);
    case EndReason::thread_limit: return formatted("{} on threads", limits.threads);
    default: return {};
    }
}

// Empty unless one of the job's GPUs is why it ended.
std::string describe_gpu_ending(const Job& job, const Outcome& outcome) {
    const auto with_detail = [](const std::string& text, const std::string& detail) {
        return detail.empty() ? text : text + ": " + detail;
    };
    switch (outcome.reason) {
    case EndReason::gpu_fault:
        return with_detail("was ended by a GPU fault",
                           job.attempt.gpu_fault.empty() ? outcome.detail : job.attempt.gpu_fault);
    case EndReason::gpu_memory_limit:
        return with_detail("passed its share of GPU memory", outcome.detail);
    case EndReason::hung: return with_detail("was ended because it hung", outcome.detail);
    default: return {};
    }
}

}  // namespace

std::string describe_ending(const JobView& view) {
    const Job& job = view.job;
    const Outcome outcome = job.outcome.value_or(Outcome{});
    const std::string detail = outcome.detail.empty() ? "" : ": " + outcome.detail;
    if (const std::string limit = passed_limit(outcome.reason, view.spec().limits); !limit.empty())
        return "passed its limit of " + limit;
    if (std::string text = describe_gpu_ending(job, outcome); !text.empty()) return text;
    if (job.state == JobState::cancelled) {
        const char* when = job.run_number() > 1 ? " between two runs" : " before it started";
        return formatted("was cancelled{}{}", job.attempt.started ? "" : when,
                         outcome.cause == Cause::cancelled || !job.attempt.started ? detail : "");
    }
    if (job.state == JobState::timed_out) {
        return "reached its time limit of " +
               format_duration(view.spec().time_limit.value_or(Seconds{0}));
    }
    if (job.state == JobState::out_of_memory) {
        if (outcome.peak_memory == 0) return "ran out of memory";
        return formatted("ran out of memory: it reached {} of its {}",
                         format_size(outcome.peak_memory),
                         format_size(job.attempt.allocation.at(0).memory));
    }
    if (job.state == JobState::ended) return "has ended" + detail;
    if (job.state == JobState::node_failed) return "was lost" + detail;
    if (outcome.cause == Cause::launch_failed) return "could not start" + detail;
    if (outcome.status.signal != 0) return "was killed by " + signal_name(outcome.status.signal);
    return formatted("exited with code {}", outcome.status.code);
}

std::string describe_moment(Instant moment, Instant now) {
    if (moment <= now + Seconds{1}) return "any moment now";
    const bool is_today = format_time(moment, "%F") == format_time(now, "%F");
    return formatted("{} (in {})", format_time(moment, is_today ? "%H:%M" : "%F %H:%M"),
                     format_duration(std::chrono::round<Seconds>(moment - now)));
}

namespace {

std::string explain_pause(const JobView& view) {
    const Job& job = view.job;
    const Repeats& repeats = view.spec().repeats;
    std::string text = repeats.is_service
                           ? "pausing before it is restarted"
                           : "pausing before " + describe_repeat(Repeat::retry, repeats, job);
    if (job.earlier_runs.empty()) return text;
    return formatted("{}; run {} {}", text, job.run_number() - 1,
                     describe_ending(view_of_run(view, job.earlier_runs.back())));
}

}  // namespace

std::string explain_wait(const JobView& view) {
    if (view.wait == Wait::held_by_operator)
        return "held for an operator: " + view.job.operator_hold;
    if (view.wait == Wait::foreign && !view.reasons.empty()) return view.reasons.front().text;
    if (view.wait == Wait::start_time && view.job.is_paused()) return explain_pause(view);

    std::string general(explanation_of(view.wait));
    if (view.wait != Wait::dependency && view.wait != Wait::dependency_never) return general;

    const bool never = view.wait == Wait::dependency_never;
    const std::string wanted = condition_in_the_way(view, never ? Truth::no : Truth::undecided);
    if (wanted.empty()) return general;
    return never ? formatted("{}: it needed {}", general, wanted) : "waiting for " + wanted;
}

}  // namespace berth
