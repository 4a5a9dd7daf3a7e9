#include "controller/core/verbs.h"

#include <algorithm>

#include "base/format.h"
#include "base/signal_names.h"
#include "controller/core/attempts.h"
#include "controller/core/events.h"
#include "model/runs.h"

namespace berth::controller {
namespace {

Event::Kind event_for(Verb verb) {
    switch (verb) {
    case Verb::cancel: return Event::Kind::cancelled;
    case Verb::hold: return Event::Kind::held;
    case Verb::release: return Event::Kind::released;
    case Verb::signal: return Event::Kind::signalled;
    case Verb::requeue:
    case Verb::requeue_held: return Event::Kind::requeued;
    case Verb::suspend: return Event::Kind::suspended;
    case Verb::resume: return Event::Kind::resumed;
    case Verb::approve: return Event::Kind::approved;
    case Verb::exempt: break;
    }
    return Event::Kind::exempted;
}

}  // namespace

void VerbApplier::hold(Job& job, bool own) const {
    job.held = true;
    if (!own) job.is_held_for_account = false;
    if (!own) job.operator_hold = formatted("the operator {} held it", caller_.user.name);
}

void VerbApplier::record(const Job& job, Event::Kind kind) {
    Event event = event_about(state_, job, kind);
    event.by = caller_.user.name;
    if (kind == Event::Kind::signalled) event.text = signal_name(request_.signal);
    state_.record(std::move(event));
}

void VerbApplier::cancel(Job job) {
    job.cancelled_by = caller_.user.uid;
    if (job.on_node()) {
        if (job.state == JobState::running) job.is_cancelled_as_success = request_.as_success;
        job.state = JobState::stopping;
        record(job, Event::Kind::cancelled);
        advance(state_, job, now_);
    } else {
        cancel_pending(state_, job, {}, now_, caller_.user.name);
    }
}

void VerbApplier::apply(Job job, bool own) {
    if (request_.verb != Verb::cancel) record(job, event_for(request_.verb));
    switch (request_.verb) {
    case Verb::cancel: cancel(job); break;
    case Verb::hold:
        hold(job, own);
        state_.save(job);
        break;
    case Verb::release:
        job.held = false;
        job.operator_hold.clear();
        job.is_held_for_account = false;
        job.broken_nodes.clear();
        state_.save(job);
        break;
    case Verb::signal:
        for (const NodeAllocation& held : job.attempt.allocation)
            state_.send(held.node, Signal{attempt_of(job), request_.signal, request_.target});
        break;
    case Verb::requeue_held:
    case Verb::requeue:
        if (request_.verb == Verb::requeue_held) hold(job, own);
        job.attempt.ending = {.cause = Cause::requeued, .at = now_};
        advance(state_, job, now_);
        break;
    case Verb::suspend:
        job.attempt.suspension =
            std::max(job.attempt.suspension, own ? Suspension::by_owner : Suspension::by_operator);
        adjust(state_, job);
        break;
    case Verb::resume:
        job.attempt.suspension = Suspension::none;
        adjust(state_, job);
        break;
    case Verb::exempt:
        job.is_idle_exempt = true;
        state_.save(job);
        break;
    case Verb::approve: break;
    }
}

std::optional<Job> VerbApplier::run_again(const JobView& finished,
                                          const std::vector<IndexSet>& parts) {
    Job old = finished.job;
    if (old.attempt.started && old.outcome) keep_run(old, *old.outcome, old.state);

    const bool has_run = old.attempt.started || old.restarts > old.restarts_before_running;
    const Job pending{
        .submission = old.submission,
        .held = request_.verb == Verb::requeue_held || !old.operator_hold.empty(),
        .attempt = {.number = old.attempt.number},
        .restarts = old.restarts + 1,
        .restarts_before_running = has_run ? old.restarts_before_running : old.restarts + 1,
        .first_started = old.first_started.value_or(old.outcome.value_or(Outcome{}).at),
        .operator_hold = old.operator_hold,
        .earlier_runs = old.earlier_runs,
        .own_request = old.own_request,
        .is_restored = old.is_restored};
    std::optional<Job> rest = state_.revive(finished, pending, parts);
    for (const IndexSet& tasks : parts)
        record({.submission = old.submission, .tasks = tasks}, Event::Kind::requeued);
    state_.send_to_back(old.submission);
    return rest;
}

}  // namespace berth::controller
