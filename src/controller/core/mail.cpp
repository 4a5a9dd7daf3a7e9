#include "controller/core/mail.h"

namespace berth {

void write_letter(State& state, const Job& job, bool was_requeued) {
    const Mail& mail = state.spec_of(job).mail;
    if (!mail.is_wanted()) return;
    const Entry& entry = state.entries.at(job.submission);
    const bool as_whole = !job.tasks.empty() && !mail.each_task;
    const auto send = [&](Letter::Occasion occasion, bool about_array) {
        state.effects.letters.push_back(
            {occasion, state.view(job), about_array ? std::optional(entry.tally) : std::nullopt});
    };
    if (job.finished()) {
        const bool failed = as_whole ? entry.tally.failed > 0 : job.state != JobState::completed;
        if ((!as_whole || entry.unfinished.empty()) && (mail.on_end || (mail.on_failure && failed)))
            send(Letter::Occasion::ended, as_whole);
    } else if (was_requeued) {
        if (mail.on_requeue && !as_whole) send(Letter::Occasion::requeued, false);
    } else if (job.state == JobState::running && mail.on_begin) {
        // A node may decline a job again and again.
        const bool is_retry = job.attempt > job.restarts + 1;
        const bool is_first =
            job.restarts == 0 && entry.tally.running == 1 && entry.tally.ended == 0;
        if (!is_retry && (!as_whole || is_first)) send(Letter::Occasion::began, as_whole);
    }
}

}  // namespace berth
