// Jobs that must have ended by a given time.
#include <algorithm>

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {

void refuse_if_too_late(const JobSpec& spec, Instant now) {
    const std::optional<Instant> latest = spec.latest_start();
    if (!latest || *latest > std::max(now, spec.not_before.value_or(now))) return;
    fail(Code::over_time_limit, "the job could not end by its deadline, even if it started at once",
         "give a later deadline, an earlier start or a shorter time limit");
}

void cancel_too_late(State& state, Instant now) {
    while (const std::optional<JobId> entry = state.take_entry_past_latest_start(now)) {
        for (const JobId id : state.jobs_named({.id = *entry})) {
            if (state.job(id).on_node()) continue;
            cancel_pending(state, state.job(id), "it could no longer end by its deadline", now, {},
                           Cause::time_limit);
        }
    }
}

void fit_to_deadline(const State& state, Job& job, Instant now) {
    const Submission& submission = state.submission_of(job);
    const JobSpec& spec = submission.spec;
    if (!spec.deadline) return;
    const Seconds left = std::max(std::chrono::floor<Seconds>(spec.deadline->at - now), Seconds{1});
    if (spec.time_limit.value_or(Seconds::max()) <= left) return;

    Submission shortened = submission;
    shortened.spec.time_limit = left;
    job.attempt.own_submission = own_part(shortened);
}

}  // namespace berth::controller
