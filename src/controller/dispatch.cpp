// Offers the ready jobs to the scheduler, in order, and launches those that it places.
#include "controller/attempts.h"
#include "controller/controller.h"
#include "rules/site_rules.h"
#include "scheduler/pass.h"

namespace berth {
namespace {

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

void start_task(State& state, Job job, Allocation allocation, Instant now) {
    job.state = JobState::running;
    job.allocation = std::move(allocation);
    job.parts.assign(job.allocation.size(), {});
    job.started = now;
    if (job.restarts == 0) job.first_started = now;
    ++job.attempt;
    advance(state, std::move(job), now);
}

RunningLimits running_limits(const State& state) {
    RunningLimits limits(state.site);
    if (limits.empty()) return limits;
    for (const JobId id : state.on_nodes) {
        const JobView view = state.view(state.jobs.at(id));
        limits.count(*view.submission, view.gpus());
    }
    return limits;
}

void offer(State& state, Entry& entry, Pass& pass, RunningLimits& limits, Instant now) {
    const Queue* queue = state.site.find_queue(entry.spec().queue);
    while (!entry.at_array_limit()) {
        const auto next = state.next_task(entry);
        if (!next) return;
        const Job& pending = state.jobs.at(next->first);
        std::variant<Allocation, Wait> answer =
            queue == nullptr ? Wait::queue_removed : Wait::over_limit;
        if (queue != nullptr && limits.allow(*entry.submission))
            answer = pass.offer(entry.spec(), *queue);
        if (const Wait* wait = std::get_if<Wait>(&answer)) {
            if (std::exchange(entry.verdict, *wait) != *wait)
                state.effects.changes.push_back(state.view(pending));
            return;
        }
        int gpus = 0;
        for (const Share& share : std::get<Allocation>(answer))
            gpus += static_cast<int>(share.gpus.size());
        limits.count(*entry.submission, gpus);
        start_task(state, state.split(pending, next->second),
                   std::get<Allocation>(std::move(answer)), now);
    }
}

void make_pass(State& state, std::int64_t first_changed, Instant now) {
    Pass pass(state.nodes, holdings(state, now), now);
    RunningLimits limits = running_limits(state);
    for (auto next = state.ready.begin(); next != state.ready.end() && !pass.exhausted();) {
        const auto [rank, id] = *next;
        Entry& entry = state.entries.at(id);
        if (entry.verdict != Wait::over_limit || rank >= first_changed)
            offer(state, entry, pass, limits, now);
        // Older jobs behind the reservation had no room last time, and have none now.
        next = state.ready.lower_bound(
            std::max(std::pair(rank, id + 1), {pass.has_reservation() ? first_changed : 0, 0}));
    }
}

}  // namespace

void dispatch(State& state, Instant now) {
    // A job that starts may be what an older one was waiting for.
    do {
        cancel_hopeless(state, now);
        open_start_times(state, now);
        state.has_newly_ready = false;
        if (const auto first_changed = state.pass_from) make_pass(state, *first_changed, now);
    } while (state.has_newly_ready || !state.hopeless.empty());
    state.pass_from.reset();
}

std::optional<Instant> next_wake(const State& state) {
    if (state.start_times.empty()) return std::nullopt;
    return state.start_times.begin()->first;
}

}  // namespace berth
