#include "controller/core/notifications.h"

namespace berth::controller {
namespace {

using Occasion = Notification::Occasion;

void add_for_each_target(State& state, const Job& job, Notification news) {
    news.cluster = state.site().name;
    news.view = state.view(job);
    if (const Queue* queue = state.site().find_queue(state.spec_of(job).queue))
        news.longest_time = queue->max_time;

    for (NotifyTarget& target : state.ledger().payload(job.submission).notify) {
        news.target = std::move(target);
        state.notify(news);
    }
}

void add_unless_array_has(State& state, const Job& job, const Notification& news) {
    if (!job.tasks.empty() && state.entry(job.submission).has_notified(news.occasion)) return;
    add_for_each_target(state, job, news);
}

void notify_of_start(State& state, const Job& job, Instant now) {
    const Entry& entry = state.entry(job.submission);
    const bool is_first = job.attempt.number == 1 && entry.tally.running == 1 &&
                          entry.tally.ended == 0 && job.restarts == 0;
    if (is_first && now - entry.submission->submitted >= state.site().notify.long_wait)
        add_unless_array_has(state, job, {.occasion = Occasion::started, .at = now});
}

void notify_of_end(State& state, const Job& job, Instant now) {
    const Entry& entry = state.entry(job.submission);
    if (!entry.unfinished.empty()) {
        if (has_failed(job))
            add_unless_array_has(state, job, {.occasion = Occasion::failed, .at = now});
        return;
    }

    // An owner who clears out their waiting jobs needs no message for each.
    const bool was_withdrawn = job.cancelled_by == state.owner_of(job).uid &&
                               !job.attempt.started && job.restarts == 0 &&
                               entry.tally.total == job.size();
    if (was_withdrawn) return;

    Notification news{.occasion = has_failed(job) ? Occasion::failed : Occasion::ended, .at = now};
    if (!job.tasks.empty()) {
        news.array = ArrayResult{.total = entry.tally.total, .succeeded = entry.tally.succeeded};
        if (entry.tally.succeeded < entry.tally.total) news.occasion = Occasion::failed;
    }
    add_for_each_target(state, job, std::move(news));
}

}  // namespace

void notify_of_new_state(State& state, const Job& job, Instant now) {
    if (!state.spec_of(job).notifies.value_or(false)) return;
    if (job.finished()) notify_of_end(state, job, now);
    if (job.state == JobState::running) notify_of_start(state, job, now);
}

void notify_of_idleness(State& state, const Job& job, const std::string& finding, Instant now) {
    if (!state.spec_of(job).notifies.value_or(false)) return;
    add_unless_array_has(state, job,
                         {.occasion = Occasion::idle, .at = now, .idle_finding = finding});
}

}  // namespace berth::controller
