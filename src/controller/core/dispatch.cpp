// Does whatever has fallen due, runs the scheduler's passes, and carries out their plans.
#include <algorithm>

#include "base/format.h"
#include "controller/admission/entitlement.h"
#include "controller/core/adoption.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/events.h"
#include "controller/core/give_way.h"

namespace berth::controller {
namespace {

// After so much work, dispatch() returns so that it is committed and commands are answered. A start
// is one unit, and so is a pass over a thousand candidates.
constexpr std::size_t kMostWorkAtOnce = 100;
constexpr std::size_t kCandidatesInUnitOfWork = 1000;
constexpr int kMostCancelledAtOnce = 200;

void cancel_hopeless(State& state, Instant now) {
    for (int done = 0; done < kMostCancelledAtOnce && state.has_hopeless(); ++done) {
        const Job& job = state.job(state.first_hopeless());
        const IndexSet tasks = state.entry(job.submission).hopeless_tasks(job).value_or(job.tasks);
        cancel_pending(state, state.split(job, tasks), "its dependency could never be met", now);
    }
}

// A node may have been out of contact when the job was submitted, or the job have changed its
// queue.
void fail_on_old_agent(const State& state, Job& job, Instant now) {
    for (const NodeAllocation& held : job.attempt.allocation) {
        const Node& node = *state.find_node(held.node);
        const std::string_view lacking = beyond_agent(node, state.spec_of(job));
        if (lacking.empty()) continue;
        job.attempt.ending = {
            .cause = Cause::launch_failed,
            .status = {127},
            .detail = formatted("{} has an older berth, which would pass over the job's {}",
                                node.name, lacking),
            .at = now};
    }
}

void start_task(State& state, scheduler::StartDecision decision, Instant now) {
    const Candidate& candidate = decision.candidate;
    const auto next = state.next_task(candidate.job);
    if (!next) {
        // An earlier start of this pass has undone the entry's dependency, or has reached its limit
        // on running tasks. So the room is free.
        state.schedule().note_more_room();
        return;
    }
    state.note_task_start(state.job(next->first).submission, now);

    Job job = state.split(state.job(next->first), next->second);
    state.schedule().note_start(decision, job.id);
    job.state = JobState::running;
    if (job.is_restored) job.attempt.number += kAttemptsSkippedAfterRestore;
    job.is_restored = false;
    job.attempt = {.number = job.attempt.number + 1,
                   .allocation = std::move(decision.allocation),
                   .started = now,
                   .is_guest = candidate.option >= admission::kFirstGuestOption};
    job.attempt.parts.resize(job.attempt.allocation.size());
    const Submission& request = state.submission_of(job);
    if (candidate.option > 0 || !request.alternatives.empty()) {
        job.attempt.own_submission =
            own_part(admission::under_option(request, state.site(), candidate.option));
    }
    fit_to_deadline(state, job, now);
    if (job.restarts == 0) job.first_started = now;
    state.record(event_about(state, job, Event::Kind::started));
    fail_on_old_agent(state, job, now);
    advance(state, std::move(job), now);
}

// Returns the work that it has taken.
std::size_t make_pass(State& state, Instant now) {
    scheduler::Plan plan = state.schedule().run_pass(now);
    for (const scheduler::Eviction& eviction : plan.evictions)
        ask_to_give_way(state, eviction.victim, std::abs(eviction.for_job), now);
    for (scheduler::StartDecision& decision : plan.starts)
        start_task(state, std::move(decision), now);

    const std::size_t candidates = state.schedule().backlog().candidates().size();
    return plan.starts.size() + (candidates / kCandidatesInUnitOfWork);
}

// Returns the work that it has taken. If a stretch has not been enough, that is all that is
// allowed.
std::size_t make_round(State& state, Instant now) {
    if (state.has_ages_to_shift()) {
        state.shift_some_ages();
        if (state.has_ages_to_shift()) return kMostWorkAtOnce;
    }

    Schedule& schedule = state.schedule();
    cancel_too_late(state, now);
    cancel_hopeless(state, now);
    state.open_start_times(now);
    end_graces(state, now);
    expire_reservations(state, now);

    schedule.catch_up(now);
    if (schedule.is_behind() || state.has_hopeless()) return kMostWorkAtOnce;

    advance_reboots(state, now);
    std::size_t work = 0;
    if (schedule.needs_pass()) {
        work = make_pass(state, now);
        state.set_idle_news(true);
    } else if (state.has_idle_news()) {
        // Only now is it known which jobs are still waiting.
        state.set_idle_news(false);
        reclaim_idle_gpus(state, now);
    }

    for (const JobId id : schedule.take_to_announce()) state.announce_wait(id);
    return schedule.has_any_to_announce() ? kMostWorkAtOnce : work;
}

}  // namespace

void dispatch(State& state, Instant now) {
    state.store_changed_parts();
    end_record_waits(state, now);
    std::size_t work = 0;
    do {
        work += make_round(state, now);
    } while (has_work(state) && work < kMostWorkAtOnce);

    state.save_firm_bookings();
    for (const JobId id : state.schedule().take_unpacked()) state.pack(id);
    state.drop_unpacked_jobs();
}

bool has_work(const State& state) {
    const Schedule& schedule = state.schedule();
    return schedule.is_behind() || schedule.needs_pass() || schedule.has_any_to_announce() ||
           state.has_hopeless() || state.has_changed_parts() || state.has_ages_to_shift() ||
           (state.has_idle_news() && !state.idle_jobs().empty());
}

std::optional<Instant> next_wake(const State& state) {
    Instant next = state.schedule().caps().next_renewal().value_or(Instant::max());
    next = std::min(next, state.next_start_time().value_or(next));
    next = std::min(next, state.next_latest_start().value_or(next));
    next = std::min(next, next_reboot_deadline(state).value_or(next));
    for (const JobId id : state.giving_way())
        next = std::min(next, state.job(id).attempt.give_way_at.value_or(next));
    for (const NodeReservation& reservation : state.reservations())
        next = std::min(next, reservation.until);
    return next == Instant::max() ? std::nullopt : std::optional(next);
}

}  // namespace berth::controller
