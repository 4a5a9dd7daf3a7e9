#include "controller/core/mail.h"

namespace berth::controller {

void queue_mail(State& state, const Job& job, bool was_requeued) {
    const MailSettings& settings = state.spec_of(job).mail;
    if (!settings.is_wanted()) return;
    const Entry& entry = state.entry(job.submission);
    const bool as_whole = !job.tasks.empty() && !settings.each_task;
    const auto send = [&](Mail::Occasion occasion, bool about_array) {
        state.mail(
            {occasion, state.view(job), about_array ? std::optional(entry.tally) : std::nullopt});
    };

    if (job.finished()) {
        const bool failed = as_whole ? entry.tally.failed > 0 : job.state != JobState::completed;
        if ((!as_whole || entry.unfinished.empty()) &&
            (settings.on_end || (settings.on_failure && failed)))
            send(Mail::Occasion::ended, as_whole);
    } else if (was_requeued) {
        if (settings.on_requeue && !as_whole) send(Mail::Occasion::requeued, false);
    } else if (job.state == JobState::running && settings.on_begin) {
        // A node may decline a job again and again.
        const bool is_retry = job.attempt.number > job.restarts + 1;
        const bool is_first =
            job.restarts == 0 && entry.tally.running == 1 && entry.tally.ended == 0;
        if (!is_retry && (!as_whole || is_first)) send(Mail::Occasion::began, as_whole);
    }
}

}  // namespace berth::controller
