#include "controller/core/tally.h"

namespace berth::controller {

TaskStatus TaskStatus::of(const Job& job) {
    const bool is_pending = job.state == JobState::pending;
    return {.state = job.state,
            .is_held = is_pending && job.held,
            .has_started = !is_pending || job.restarts > 0,
            .has_run = job.attempt.started || job.restarts > job.restarts_before_running,
            .exit_code = job.outcome ? job.outcome->status.shell_code() : 0,
            .start = job.first_started.value_or(job.outcome ? job.outcome->at : Instant{})};
}

std::optional<Tally> Tally::stored_in(const Submission& finished) {
    if (!finished.succeeded_tasks) return std::nullopt;
    const int tasks = finished.spec.array.size();
    return Tally{.total = tasks,
                 .started = tasks,
                 .succeeded = *finished.succeeded_tasks,
                 .failed = tasks - *finished.succeeded_tasks,
                 .ended = tasks};
}

void Tally::count(const TaskStatus& status, int tasks) {
    total += tasks;
    if (status.has_started) started += tasks;
    if (status.is_held) held += tasks;
    if (status.state == JobState::pending) return;
    if (!status.is_finished()) {
        running += tasks;
        return;
    }

    ended += tasks;
    if (status.state == JobState::completed) {
        succeeded += tasks;
    } else {
        failed += tasks;
    }
}

}  // namespace berth::controller
