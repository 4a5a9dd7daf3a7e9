// Warns a job that is being preempted, and stops it when its grace is over.
#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/events.h"
#include "controller/core/give_way.h"

namespace berth::controller {

void ask_to_give_way(State& state, JobId victim, JobId for_job, Instant now) {
    Job job = state.job(victim);
    const JobSpec& spec = state.spec_of(job);
    const Scheduling& policy = state.site().scheduling;
    job.attempt.give_way_at = now + policy.preempt_grace;
    job.attempt.why_ended = formatted("it gave way to job {}", for_job);

    // A job that asked for a warning before its time limit is ready for that signal, so it gets the
    // same.
    const Warning warning = spec.stopping.warning.value_or(Warning{
        .signal = spec.session ? 0 : policy.preempt_signal, .target = SignalTarget::everything});
    job.attempt.notice = {
        .serial = job.attempt.notice.serial + 1,
        .text =
            formatted("job {} must give way to job {}, and will be {} within {}", job.ref().text(),
                      for_job, spec.requeue == false ? "cancelled" : "requeued",
                      format_duration(policy.preempt_grace)),
        .signal = warning.signal,
        .target = warning.target};
    state.audit(formatted("berth: preempt job {} of {} for job {}", job.ref().text(),
                          state.owner_of(job).name, for_job));
    Event event = event_about(state, job, Event::Kind::preempted);
    event.text = formatted("for job {}", for_job);
    state.record(std::move(event));
    adjust(state, job);
}

void end_graces(State& state, Instant now) {
    for (const JobId id : std::set(state.giving_way())) {
        Job job = state.job(id);
        if (job.attempt.give_way_at > now) continue;
        if (state.spec_of(job).requeue == false) {
            job.state = JobState::stopping;
        } else {
            job.attempt.ending = {.cause = Cause::requeued, .at = now};
        }
        advance(state, job, now);
    }
}

}  // namespace berth::controller
