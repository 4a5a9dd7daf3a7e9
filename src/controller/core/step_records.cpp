// The records of jobs' steps.
#include <algorithm>

#include "controller/core/controller.h"

namespace berth::controller {

void store_steps(State& state, JobId id, const Report& report, Instant now) {
    Job job = state.job(id);
    const StepSummary before = job.attempt.steps;
    StepSummary& summary = job.attempt.steps;
    summary.has_steps = true;

    // The steps are dated by the node's clock.
    const Millis skew =
        std::chrono::abs(now - report.sent) > Seconds{1} ? now - report.sent : Millis{0};
    const auto by_own_clock = [&](Instant at) {
        return std::clamp(at, job.attempt.started.value_or(now) - skew,
                          std::max(now, job.attempt.started.value_or(now)) - skew) +
               skew;
    };
    std::int64_t revision = 0;
    for (StepRecord step : report.steps) {
        revision = std::max(revision, step.revision);
        step.started = by_own_clock(step.started);
        if (step.outcome) {
            step.outcome->at = by_own_clock(step.outcome->at);
            if (step.outcome->status.wait_status() > summary.worst.wait_status())
                summary.worst = step.outcome->status;
        }
        if (step.number >= 0 && step.number < kMostRecordedSteps)
            state.ledger().put(id, job.attempt.number, step);
    }

    state.send(job.attempt.allocation.front().node, StepsStored{attempt_of(job), revision});
    if (!before.has_steps || before.worst.wait_status() != summary.worst.wait_status())
        state.save(job);
}

void add_steps_if_few(State& state, JobView& view) {
    constexpr int kMostInListing = 200;
    const Attempt& attempt = view.job.attempt;
    if (!attempt.steps.has_steps) return;
    auto steps = state.ledger().steps(view.job.id, attempt.number, 0, kMostInListing + 1);
    if (steps.size() <= kMostInListing) view.steps = std::move(steps);
}

void redact_steps(std::vector<StepRecord>& steps) {
    for (StepRecord& step : steps) {
        step.submit_line.clear();
        // A step is named after its first word, which may be TOKEN=x or a quoted command line.
        if (step.name.find_first_of(" \t=") != std::string::npos) step.name = "command";
    }
}

StepPage find_steps(State& state, const Caller& caller, const StepsRequest& request) {
    constexpr int kStepsInPage = 500;
    const std::optional<JobView> view = state.ledger().job(request.job);
    if (!view) return {};

    StepPage page{.steps = state.ledger().steps(request.job, request.attempt, request.first,
                                                kStepsInPage + 1)};
    page.more = page.steps.size() > kStepsInPage;
    if (page.more) page.steps.pop_back();
    if (view->submission->owner.uid != caller.user.uid && !is_operator(state, caller))
        redact_steps(page.steps);
    return page;
}

}  // namespace berth::controller
