// Offers the ready jobs to the scheduler, oldest first, and launches those that it places.
#include "controller/attempts.h"
#include "controller/controller.h"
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

std::vector<Holding> holdings(const State& state, Instant now) {
    std::vector<Holding> held;
    for (const JobId id : state.on_nodes) {
        const Job& job = state.jobs.at(id);
        const JobSpec& spec = state.entries.at(job.submission).spec();
        const bool stopping = job.state == JobState::stopping || job.ending;
        held.push_back({held_shares(job), stopping
                                              ? now + spec.stopping.grace
                                              : expected_end(spec, job.started.value_or(now))});
    }
    return held;
}

void start_next_task(State& state, const Entry& entry, Allocation allocation, Instant now) {
    const Job& pending = state.jobs.at(*entry.startable.begin());
    Job job = state.split(
        pending, pending.tasks.empty() ? IndexSet{} : IndexSet::of({pending.tasks.first()}));
    job.state = JobState::running;
    job.allocation = std::move(allocation);
    job.parts.assign(job.allocation.size(), {});
    job.started = now;
    ++job.attempt;
    advance(state, std::move(job), now);
}

void offer(State& state, Entry& entry, Pass& pass, Instant now) {
    const Queue* queue = state.site.find_queue(entry.spec().queue);
    while (!entry.startable.empty() && !entry.at_array_limit()) {
        auto answer = queue == nullptr ? Wait::queue_removed : pass.offer(entry.spec(), *queue);
        if (const Wait* wait = std::get_if<Wait>(&answer)) {
            if (std::exchange(entry.verdict, *wait) != *wait) {
                state.effects.changes.push_back(
                    state.view(state.jobs.at(*entry.startable.begin())));
            }
            return;
        }
        start_next_task(state, entry, std::get<Allocation>(std::move(answer)), now);
    }
}

}  // namespace

void dispatch(State& state, Instant now) {
    open_start_times(state, now);
    if (!state.pass_from) return;
    const JobId first_changed = *state.pass_from;
    // One pass is enough: a job that starts can make only later ones ready.
    Pass pass(state.nodes, holdings(state, now), now);
    for (auto next = state.ready.begin(); next != state.ready.end() && !pass.exhausted();) {
        const JobId id = *next;
        offer(state, state.entries.at(id), pass, now);
        // Older jobs behind the reservation had no room last time, and have none now.
        next =
            state.ready.lower_bound(std::max(id + 1, pass.has_reservation() ? first_changed : 0));
    }
    state.pass_from.reset();
}

std::optional<Instant> next_wake(const State& state) {
    if (state.start_times.empty()) return std::nullopt;
    return state.start_times.begin()->first;
}

}  // namespace berth
