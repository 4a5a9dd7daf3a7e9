// Runs the scheduler's passes, and carries out their plans.
#include <algorithm>

#include "controller/admission/entitlement.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/give_way.h"
#include "controller/scheduler/pass.h"

namespace berth::controller {
namespace {

// After so many, they are committed and commands are answered.
constexpr int kMostStartsAtOnce = 200;
// Each start changes the priorities, which a long backlog cannot afford to work out every time.
constexpr std::size_t kCandidatesForEachStart = 1000;

void open_start_times(State& state, Instant now) {
    while (!state.start_times.empty() && state.start_times.begin()->first <= now) {
        Entry& entry =
            state.entries.at(state.start_times.extract(state.start_times.begin()).value().second);
        entry.too_early = false;
        state.update_readiness(entry);
    }
}

void cancel_hopeless(State& state, Instant now) {
    while (!state.hopeless.empty()) {
        const JobId id = state.hopeless.extract(state.hopeless.begin()).value();
        for (const JobView& view : unfinished_jobs(state, {.id = id})) {
            if (view.job.state == JobState::pending)
                cancel_pending(state, view.job, "its dependency could never be met", now);
        }
    }
}

// Overdue jobs go first for a while, and then for a quarter of the work. Otherwise a long backlog,
// which is all overdue, would put an end to fair share.
void count_overdue_lead(State& state, const scheduler::StartDecision& decision) {
    constexpr double kEarned = 1.0 / 3;
    Schedule& schedule = state.schedule;
    const scheduler::Candidate& candidate = decision.candidate;
    const double most = in_hours(state.site.scheduling.overdue);
    const double work =
        double{candidate.size} * in_hours(std::min(candidate.limit, state.site.scheduling.overdue));
    double& lead =
        schedule.backlog.scopes()[schedule.backlog.shapes()[candidate.shape].scope].overdue_lead;
    lead = std::clamp(lead + (decision.is_overdue ? work : -kEarned * work), 0.0, 3 * most);
}

void start_task(State& state, scheduler::StartDecision decision, Instant now) {
    const scheduler::Candidate& candidate = decision.candidate;
    Entry& entry = state.entries.at(candidate.job);
    // An earlier start of this pass may have undone its dependency.
    const auto next = entry.is_ready ? state.next_task(entry) : std::nullopt;
    if (!next) return void(state.schedule.has_more_room = true);
    count_overdue_lead(state, decision);
    if (!entry.spec().array.empty()) entry.last_start = now;
    Job job = state.split(state.jobs.at(next->first), next->second);
    if (candidate.option > 0 || !entry.submission->alternatives.empty())
        job.attempt.own_submission =
            own_part(admission::under_option(*entry.submission, state.site, candidate.option));
    job.attempt.is_guest = candidate.option >= admission::kFirstGuestOption;
    job.state = JobState::running;
    job.attempt.allocation = std::move(decision.allocation);
    job.attempt.parts.assign(job.attempt.allocation.size(), {});
    job.attempt.started = now;
    if (job.restarts == 0) job.first_started = now;
    ++job.attempt.number;
    advance(state, std::move(job), now);
}

// So that whoever watches it learns why it waits.
void announce_wait(State& state, JobId id) {
    const auto entry = state.entries.find(id);
    if (entry == state.entries.end() || entry->second.startable.empty()) return;
    const Wait wait = wait_in_backlog(state, entry->second);
    if (std::exchange(entry->second.announced, wait) != wait)
        state.announce(state.jobs.at(*entry->second.startable.begin()));
}

void store_firm_bookings(State& state) {
    std::vector<FirmBooking> firm;
    for (const scheduler::Booking& booking : state.schedule.bookings) {
        if (booking.is_firm) firm.push_back({booking.job, booking.option});
    }
    if (std::exchange(state.commitments.firm_bookings, firm) != firm)
        state.ledger.put(state.commitments);
}

// With no more room than before, those that found none then need not be offered again.
int make_pass(State& state, Instant now) {
    Schedule& schedule = state.schedule;
    scheduler::Backlog& backlog = schedule.backlog;
    const bool is_full = std::exchange(schedule.has_more_room, false);
    std::vector<JobId> watched = std::exchange(schedule.newcomers, {});
    for (const scheduler::Booking& booking : schedule.bookings) watched.push_back(booking.job);
    std::vector<scheduler::Candidate> few;
    for (const JobId id : is_full ? std::set<JobId>{} : std::set(watched.begin(), watched.end()))
        std::ranges::copy(backlog.of(id), std::back_inserter(few));
    if (backlog.candidates().empty()) schedule.bookings.clear();
    scheduler::Plan plan;
    if (!backlog.candidates().empty()) {
        plan = scheduler::make_plan(
            is_full ? backlog.candidates() : few, backlog, schedule.calendar,
            situation_of(state, now),
            static_cast<int>(1 + (backlog.candidates().size() / kCandidatesForEachStart)));
    }
    const auto old_bookings = std::exchange(schedule.bookings, std::move(plan.bookings));
    const auto is_displaced = [&](const scheduler::Booking& old) {
        return !schedule.has_booking(old.job);
    };
    schedule.has_more_room =
        !plan.is_complete || (!is_full && std::ranges::any_of(old_bookings, is_displaced));

    for (const scheduler::Eviction& eviction : plan.evictions)
        ask_to_give_way(state, eviction.victim, eviction.for_job, now);
    for (scheduler::StartDecision& decision : plan.starts)
        start_task(state, std::move(decision), now);
    for (const scheduler::Booking& booking : schedule.bookings) watched.push_back(booking.job);
    for (const JobId id : watched) announce_wait(state, id);
    return static_cast<int>(plan.starts.size());
}

}  // namespace

void dispatch(State& state, Instant now) {
    Schedule& schedule = state.schedule;
    int started = 0;
    do {
        cancel_hopeless(state, now);
        open_start_times(state, now);
        end_graces(state, now);
        expire_reservations(state, now);
        catch_up(state, now);
        if (schedule.has_more_room || !schedule.newcomers.empty()) {
            started += make_pass(state, now);
            state.has_idle_news = true;
        } else if (std::exchange(state.has_idle_news, false)) {
            reclaim_idle_gpus(state, now);
        }
    } while (has_work(state) && started < kMostStartsAtOnce);
    store_firm_bookings(state);
    for (const JobId id : std::exchange(schedule.opened, {})) {
        if (const auto entry = state.entries.find(id); entry != state.entries.end())
            state.pack(entry->second);
    }
}

bool has_work(const State& state) {
    const Schedule& schedule = state.schedule;
    return schedule.is_stale || schedule.has_more_room || !schedule.touched_entries.empty() ||
           !schedule.touched_jobs.empty() || !state.hopeless.empty() ||
           (state.has_idle_news && !state.idle_jobs.empty());
}

std::optional<Instant> next_wake(const State& state) {
    Instant next = state.schedule.caps.next_renewal().value_or(Instant::max());
    if (!state.start_times.empty()) next = std::min(next, state.start_times.begin()->first);
    for (const JobId id : state.giving_way)
        next = std::min(next, state.jobs.at(id).attempt.give_way_at.value_or(next));
    for (const NodeReservation& reservation : state.commitments.reservations)
        next = std::min(next, reservation.until);
    return next == Instant::max() ? std::nullopt : std::optional(next);
}

}  // namespace berth::controller
