#include "controller/core/hangs.h"

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/events.h"

namespace berth::controller {
namespace {

// A job that hangs once more after these is ended.
constexpr int kMostHangRestarts = 3;

// What a node saw of a GPU that spins. Empty unless every one of the job's GPUs has stalled.
std::optional<std::string> evidence_of_hang(const State& state, const Job& job, Instant now) {
    if (!job.is_open() || job.is_suspended()) return std::nullopt;
    std::optional<std::string> evidence;
    for (std::size_t index = 0; index < job.attempt.parts.size(); ++index) {
        const Part& part = job.attempt.parts[index];
        if (job.attempt.allocation[index].gpus.empty()) continue;
        if (part.activity.progress == Progress::working ||
            now - part.heard > state.site().rules.idle.longest_gap())
            return std::nullopt;
        if (part.activity.progress == Progress::spinning) evidence = part.activity.evidence;
    }
    return evidence;
}

// The site's choice does not reach a job that has said that it must not run twice.
bool wants_restart(const State& state, const Job& job) {
    const JobSpec& spec = state.spec_of(job);
    if (spec.session || job.attempt.give_way_at) return false;
    if (spec.if_hung) return spec.if_hung == HangAction::restart;
    return state.site().if_hung == HangAction::restart && spec.requeue != false &&
           !job.is_idle_exempt;
}

void restart_hung(State& state, Job job, const std::string& finding, Instant now) {
    const bool runs_again = job.hang_restarts < kMostHangRestarts;
    const std::string fate =
        runs_again
            ? "It is being restarted"
            : formatted("It has been restarted {} times, so it is being ended", job.hang_restarts);
    job.attempt.notice = {
        .serial = job.attempt.notice.serial + 1,
        .text = formatted("job {} is hung: {}. {}", job.ref().text(), finding, fate)};
    adjust(state, job);

    job = state.job(job.id);
    if (runs_again) {
        ++job.hang_restarts;
        Event event = event_about(state, job, Event::Kind::requeued);
        event.text = "it was hung";
        state.record(std::move(event));
    }
    job.attempt.ending = {.cause = runs_again ? Cause::requeued : Cause::cancelled,
                          .detail = finding,
                          .at = now,
                          .reason = EndReason::hung};
    advance(state, std::move(job), now);
}

}  // namespace

void judge_hang(State& state, JobId id, Instant now) {
    const Job& known = state.job(id);
    if (known.state != JobState::running || known.attempt.ending) return;
    const std::optional<std::string> evidence = evidence_of_hang(state, known, now);
    if (evidence.has_value() == known.attempt.hung_since.has_value()) return;

    Job job = known;
    if (!evidence) {
        job.attempt.hung_since.reset();
        state.save(job);
        return;
    }

    job.attempt.hung_since = now - state.site().rules.hang_window;
    Event event = event_about(state, job, Event::Kind::hung);
    event.text = formatted("for {} it has printed nothing, and a GPU has been {}",
                           format_duration(state.site().rules.hang_window), *evidence);
    const std::string finding = event.text;
    state.record(std::move(event));
    state.audit(formatted("berth: job {} of {} is hung: {}", job.ref().text(),
                          state.owner_of(job).name, finding));
    if (wants_restart(state, job)) {
        restart_hung(state, std::move(job), finding, now);
    } else {
        state.save(job);
    }
}

}  // namespace berth::controller
