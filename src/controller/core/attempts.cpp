#include "controller/core/attempts.h"

#include <algorithm>

#include "base/format.h"
#include "controller/admission/targets.h"
#include "controller/core/controller.h"
#include "controller/core/events.h"
#include "controller/core/launch_faults.h"
#include "model/repeats.h"
#include "model/runs.h"

namespace berth::controller {
namespace {

// A job under which this many nodes have failed may be what breaks them, so it is held.
constexpr std::size_t kMostBrokenNodes = 2;
// Likewise for the runs in which a GPU has failed.
constexpr int kMostGpuFaults = 3;

// A job that keeps sending itself back to the queue is held after this many times.
constexpr int kMostPreCommandTries = 5;
constexpr int kMostExitCodeRequeues = 100;
constexpr Seconds kPreCommandRetry{10};

JobState final_state(const Job& job, const Outcome& outcome) {
    // An acknowledged cancellation stands, even if the job ended by itself before the order came.
    if (job.state == JobState::stopping)
        return job.is_cancelled_as_success ? JobState::completed : JobState::cancelled;
    if (outcome.reason == EndReason::hung) return JobState::failed;
    switch (outcome.cause) {
    case Cause::cancelled: return JobState::cancelled;
    case Cause::time_limit: return JobState::timed_out;
    case Cause::out_of_memory: return JobState::out_of_memory;
    case Cause::lost:
    case Cause::unaccounted: return JobState::node_failed;
    case Cause::exited:
        return outcome.status.shell_code() == 0 ? JobState::completed : JobState::failed;
    default: return JobState::failed;
    }
}

// A job that succeeded, or that somebody ended, owes nothing to a GPU's fault.
bool is_ended_by_gpu_fault(const Job& job, const Outcome& outcome) {
    if (job.attempt.gpu_fault.empty() || job.state != JobState::running) return false;
    return outcome.cause == Cause::lost ||
           (outcome.cause == Cause::exited && outcome.status.shell_code() != 0);
}

// The attempt's ending, with what all its parts have used.
Outcome outcome_of(const Job& job, Instant now) {
    const Attempt& attempt = job.attempt;
    Outcome outcome = attempt.ending.value_or(Outcome{.cause = Cause::declined, .at = now});
    outcome.cpu_time = {};
    for (const Part& part : attempt.parts) {
        outcome.cpu_time += part.cpu_time;
        outcome.peak_memory = std::max(outcome.peak_memory, part.peak_memory);
        std::ranges::copy(part.activity.gpus, std::back_inserter(outcome.gpus));
    }

    if (is_ended_by_gpu_fault(job, outcome)) {
        outcome.cause = Cause::lost;
        outcome.reason = EndReason::gpu_fault;
        outcome.detail = attempt.gpu_fault;
    }
    // A job that berth told to end has not failed, whatever exit code it left with.
    const bool has_obeyed = job.state == JobState::stopping ||
                            (outcome.cause == Cause::exited && outcome.status.shell_code() != 0);
    if (has_obeyed && !job.cancelled_by && !attempt.why_ended.empty()) {
        outcome.cause = Cause::cancelled;
        outcome.detail = attempt.why_ended;
    }
    if (job.is_cancelled_as_success) {
        outcome.cause = Cause::exited;
        outcome.status = {};
    }
    return outcome;
}

// What becomes of a job whose attempt is over.
enum class Fate : std::uint8_t {
    finishes,
    never_ran,        // it returns to its place, unbilled
    runs_again,       // it returns to its place
    runs_again_last,  // it goes behind all that wait
    repeats,          // likewise, by --retry, --continue or --service
};

// Whether the job's own request is to run again after such an ending.
bool requeues_itself(const JobSpec& spec, const Outcome& outcome) {
    if (spec.session) return false;
    if (outcome.reason == EndReason::pre_command) return true;
    return outcome.cause == Cause::exited &&
           std::ranges::count(spec.requeue_codes, outcome.status.shell_code()) > 0;
}

void count_automatic_requeue(Job& job, const Outcome& outcome) {
    const bool is_for_pre_command = outcome.reason == EndReason::pre_command;
    ++job.automatic_requeues;
    if (job.automatic_requeues <
        (is_for_pre_command ? kMostPreCommandTries : kMostExitCodeRequeues))
        return;
    job.automatic_requeues = 0;
    job.held = true;
}

// Whatever the pre-command has missed is unlikely to be there a moment later.
void delay_next_try(State& state, JobId submission, Instant now) {
    auto delayed = std::make_shared<Submission>(*state.entry(submission).submission);
    delayed->spec.not_before =
        std::max(delayed->spec.not_before.value_or(now), now + kPreCommandRetry);
    state.amend(delayed);
    state.schedule().note_change(submission);
}

// A job that was warned of preemption may have saved its work and left, with any exit code. One
// that had no handler for the signal cannot have, so its code 0 means that it is done.
bool has_finished_anyway(const Outcome& outcome) {
    return outcome.cause == Cause::exited && outcome.status.shell_code() == 0 &&
           outcome.is_undisturbed;
}

Fate fate_of(const State& state, const Job& job, const Outcome& outcome) {
    if (job.state != JobState::running) return Fate::finishes;
    if (outcome.cause == Cause::declined) return Fate::never_ran;

    const std::optional<bool> may_requeue = state.spec_of(job).requeue;
    const bool gave_way = job.attempt.give_way_at && may_requeue != false &&
                          !has_finished_anyway(outcome) && outcome.cause != Cause::unaccounted &&
                          outcome.cause != Cause::time_limit;
    if (gave_way) return Fate::runs_again;
    // At its old place, a job that requeues itself at its time limit would keep its GPUs for ever.
    if (outcome.cause == Cause::requeued) return Fate::runs_again_last;
    if (requeues_itself(state.spec_of(job), outcome)) return Fate::runs_again_last;
    if (outcome.cause == Cause::lost && may_requeue.value_or(state.site().requeue))
        return Fate::runs_again;
    if (state.spec_of(job).session) return Fate::finishes;
    const Repeat repeat = repeat_after(state.spec_of(job).repeats, job, outcome);
    return repeat == Repeat::none ? Fate::finishes : Fate::repeats;
}

// An adopted job with no script ends where any other would return to the queue, and its outcome
// then says why.
Fate decide_fate(const State& state, const Job& job, Outcome& outcome) {
    const Fate fate = fate_of(state, job, outcome);
    if (fate == Fate::finishes || !state.submission_of(job).lacks_payload) return fate;

    if (outcome.cause == Cause::requeued) outcome.cause = Cause::cancelled;
    if (!outcome.detail.empty()) outcome.detail += "; ";
    outcome.detail += "it cannot run again, since its script was not in the backup";
    return Fate::finishes;
}

void return_to_queue(Job& job) {
    job.state = JobState::pending;
    job.attempt = {.number = job.attempt.number};
    if (job.broken_nodes.size() >= kMostBrokenNodes) {
        job.held = true;
        job.operator_hold = formatted("{} failed under it", join(job.broken_nodes, " and "));
    }

    // Some faults can be caused by a program, which would take out one card after another.
    const auto faults = std::ranges::count(job.earlier_runs, EndReason::gpu_fault,
                                           [](const Run& run) { return run.outcome.reason; });
    if (job.goes_first && faults >= kMostGpuFaults) {
        job.held = true;
        job.operator_hold = formatted("GPUs have failed under it {} times", faults);
    }
}

// What is known of failed launches holds only until the job has run, or is held for them.
void review_failed_launches(Job& job, const Outcome& outcome, Fate fate) {
    if (fate == Fate::never_ran) {
        const std::string reason = why_not_launch_again(job, outcome);
        if (reason.empty()) return;
        job.held = true;
        job.operator_hold = reason;
        job.is_held_for_account = job.lack == Lack::account;
    }
    job.declined_by.clear();
    job.lack = Lack::not_in_question;
}

// Keeps what listings show of the last attempt, and drops what held only while it ran.
void finish(Job& job, const Outcome& outcome) {
    job.state = final_state(job, outcome);
    job.outcome = outcome;

    Attempt& attempt = job.attempt;
    attempt.parts.clear();
    attempt.ending.reset();
    attempt.suspension = Suspension::none;
    attempt.adjusted = false;
    attempt.give_way_at.reset();
    attempt.idleness = Idleness::none;
    attempt.idle_deadline.reset();
    attempt.hung_since.reset();
    if (outcome.cause == Cause::declined) {
        attempt.allocation.clear();
        attempt.started.reset();
    }
}

// "it exited with code 3; retry 1 of 2". The repeat has been counted.
std::string why_it_repeats(const JobSpec& spec, const Job& job, const Outcome& outcome,
                           Repeat repeat) {
    std::string ending = formatted("it exited with code {}", outcome.status.shell_code());
    if (repeat == Repeat::continuation || outcome.cause == Cause::time_limit) {
        ending = "its time was up";
    } else if (outcome.cause == Cause::out_of_memory) {
        ending = "it ran out of memory";
    } else if (outcome.cause == Cause::lost) {
        ending = "its node failed";
    } else if (outcome.cause == Cause::launch_failed) {
        ending = "it could not start";
    }
    return formatted("{}; {}", ending, describe_repeat(repeat, spec.repeats, job));
}

// Counts a run against the job's --retry, --continue or --service, if it goes by those.
void note_repeat(State& state, Job& job, const Outcome& outcome, Fate fate, Instant now) {
    const JobSpec& spec = state.spec_of(job);
    if (!spec.repeats.is_wanted()) return;
    job.earlier_logs = logs_so_far(job);
    if (fate != Fate::repeats && outcome.cause != Cause::requeued) return;

    const Repeat repeat = repeat_after(spec.repeats, job, outcome);
    count_repeat(repeat, job, now);
    if (fate != Fate::repeats) return;
    Event event = event_about(state, job, Event::Kind::requeued);
    event.text = why_it_repeats(spec, job, outcome, repeat);
    state.record(std::move(event));
}

void record_return(State& state, const Job& job, const Outcome& outcome, Fate fate) {
    // Whoever asked for a requeue has recorded it.
    if (outcome.cause == Cause::requeued && !job.attempt.give_way_at) return;
    Event event = event_about(
        state, job, fate == Fate::never_ran ? Event::Kind::launch_failed : Event::Kind::requeued);
    if (job.attempt.give_way_at) {
        event.text = job.attempt.why_ended;
    } else if (outcome.reason == EndReason::gpu_fault) {
        event.text = outcome.detail;
    } else if (fate == Fate::runs_again_last) {
        event.text = outcome.reason == EndReason::pre_command
                         ? "its pre-execution command failed"
                         : formatted("it exited with code {}", outcome.status.shell_code());
    } else {
        event.text = fate == Fate::never_ran ? "it is back in the queue" : "its node failed";
        if (!outcome.detail.empty()) event.private_text = event.text + ": " + outcome.detail;
    }
    state.record(std::move(event));
}

// Settles a job whose every part has ended.
void conclude(State& state, Job job, Instant now) {
    Outcome outcome = outcome_of(job, now);
    // A requeue's ending is dated when it was asked for, but the job held its nodes until now.
    const Instant held_until = outcome.cause == Cause::requeued ? now : std::min(outcome.at, now);
    if (overruns_continuations(state.spec_of(job).repeats, job, outcome)) {
        outcome.cause = Cause::time_limit;
        outcome.at = held_until;
    }
    const bool is_gpu_fault = outcome.reason == EndReason::gpu_fault;
    if (outcome.cause != Cause::declined && !is_gpu_fault) bill(state, job, held_until);
    close_history(state, job, held_until);
    if (job.attempt.give_way_at && !has_finished_anyway(outcome)) ++job.preemptions;

    const bool was_held = job.held;
    const Fate fate = decide_fate(state, job, outcome);
    if (fate != Fate::never_ran) job.goes_first = is_gpu_fault && fate == Fate::runs_again;
    if (fate == Fate::finishes) {
        finish(job, outcome);
        state.schedule().learn_from(job, state.submission_of(job));
        record_ending(state, job);
    } else {
        note_repeat(state, job, outcome, fate, now);
        if (fate != Fate::repeats) record_return(state, job, outcome, fate);
        if (fate != Fate::never_ran) {
            Outcome last = outcome;
            last.at = held_until;
            keep_run(job, last, final_state(job, outcome));
        }
        return_to_queue(job);
        if (fate != Fate::never_ran) ++job.restarts;
        if (fate == Fate::runs_again_last && outcome.cause != Cause::requeued)
            count_automatic_requeue(job, outcome);
    }
    review_failed_launches(job, outcome, fate);
    if (job.held && !was_held && !job.finished()) {
        Event held = event_about(state, job, Event::Kind::held);
        held.text = job.operator_hold;
        state.record(std::move(held));
    }
    state.save(job);
    if (fate != Fate::runs_again_last && fate != Fate::repeats) return;
    state.send_to_back(job.submission);
    if (outcome.reason == EndReason::pre_command && !job.held)
        delay_next_try(state, job.submission, now);
}

// What all the job's launches show of it. No node needs the parts. The allocation is added by
// with_allocation() as they are sent, or a wide job's launches would each have a copy.
JobView view_to_launch(const State& state, const Job& job) {
    JobView view = state.view(job);
    view.job.attempt.parts = std::vector<Part>();
    view.job.attempt.allocation = Allocation();
    view.job.earlier_runs.clear();
    return view;
}

// Does nothing while the node is out of contact. The part is launched when the node is back. `view`
// is filled in by the first call that needs it.
void launch_part(State& state, Job& job, std::size_t part, std::optional<JobView>& view) {
    const std::string& node = job.attempt.allocation[part].node;
    const std::string* spool = state.spool_of(node);
    if (job.attempt.parts[part].stage != Stage::unsent || spool == nullptr) return;
    const Site& site = state.site();
    job.attempt.parts[part] = {
        .stage = Stage::launched, .spool = *spool, .lease = site.rules.lease};

    if (!view) view = view_to_launch(state, job);
    Launch launch{.view = *view,
                  .cluster = site.name,
                  .part = part,
                  .rules = site.rules,
                  .site_environment = site.site_environment,
                  .target = admission::target_of(*state.find_node(node))};
    if (const Account* account = site.find_account(state.spec_of(job).account))
        launch.account_members = account->allow.value_or(People{});
    state.send(node, std::move(launch));
}

void launch_parts(State& state, Job& job) {
    const std::vector<Part>& parts = job.attempt.parts;
    std::optional<JobView> view;
    bool others_are_ready = true;
    for (std::size_t part = 1; part < parts.size(); ++part) {
        launch_part(state, job, part, view);
        if (parts[part].stage != Stage::ready) others_are_ready = false;
    }
    if (others_are_ready) launch_part(state, job, 0, view);
}

void stop_parts(State& state, Job& job) {
    for (std::size_t part = 0; part < job.attempt.parts.size(); ++part) {
        Stage& stage = job.attempt.parts[part].stage;
        if (stage == Stage::unsent) {
            stage = Stage::ended;
        } else if (stage == Stage::launched || stage == Stage::ready) {
            stage = Stage::stopping;
            state.send(job.attempt.allocation[part].node, stop_order(job));
        }
    }
}

// Whether the part's supervisor has killed it by now. The margin is for a node whose clock runs
// slow, and for a heartbeat that was seconds on its way.
bool has_lease_run_out(const Part& part, Millis silence) {
    if (part.lease == Seconds{0}) return false;
    const Millis margin = (Millis(part.lease) / 10) + Seconds{5};
    return silence >= part.lease + margin;
}

}  // namespace

void advance(State& state, Job job, Instant now) {
    if (job.attempt.ending || job.state == JobState::stopping) {
        stop_parts(state, job);
    } else {
        launch_parts(state, job);
    }

    const auto has_ended = [](const Part& part) { return part.stage == Stage::ended; };
    if (std::ranges::all_of(job.attempt.parts, has_ended)) {
        conclude(state, std::move(job), now);
    } else {
        state.save(job);
    }
}

std::optional<JobView> with_allocation(const State& state, JobView launched) {
    const Job* job = state.jobs().find(launched.job.id);
    if (job == nullptr || !job->on_node() || attempt_of(*job) != attempt_of(launched.job))
        return std::nullopt;
    launched.job.attempt.allocation = job->attempt.allocation;
    return launched;
}

void end_part(Job& job, std::size_t part, const Outcome& outcome) {
    Attempt& attempt = job.attempt;
    const bool script_was_sent = attempt.parts[0].stage != Stage::unsent;
    attempt.parts[part].stage = Stage::ended;
    attempt.parts[part].cpu_time = outcome.cpu_time;
    attempt.parts[part].peak_memory = outcome.peak_memory;
    if (outcome.cause == Cause::lost) job.note_broken(attempt.allocation[part].node);

    if (is_being_requeued(job)) {
        // A job that asks to be requeued often exits next, which must not cancel the requeue. But a
        // job that may still be alive is never run again.
        if (outcome.cause == Cause::unaccounted) attempt.ending = outcome;
        if (attempt.ending && outcome.was_warned) attempt.ending->was_warned = true;
    } else if (part == 0) {
        // If the script was stopped because another part failed, that failure is the reason.
        if (!attempt.ending || outcome.cause != Cause::cancelled) attempt.ending = outcome;
    } else if (!attempt.ending && job.state == JobState::running) {
        attempt.ending = outcome;
        // The job has not run, so it may be placed again, unless it would fail anywhere.
        if (!script_was_sent && outcome.cause != Cause::launch_failed)
            attempt.ending->cause = Cause::declined;
    }
}

void give_up_parts_on(State& state, const std::string& node, std::string_view why, Instant now,
                      std::optional<Millis> silence) {
    // A copy, since a job that is concluded leaves the set.
    for (const JobId id : std::set(state.on_nodes())) {
        const auto index = state.job(id).open_part_on(node);
        if (!index) continue;
        const Part& part = state.job(id).attempt.parts[*index];
        const bool was_sent = part.stage != Stage::unsent;
        if (silence && was_sent && !has_lease_run_out(part, *silence)) continue;

        Job job = state.job(id);
        end_part(job, *index,
                 {.cause = was_sent ? Cause::lost : Cause::declined,
                  .detail = formatted("{} {}", node, why),
                  .at = now});
        advance(state, std::move(job), now);
    }
}

void cancel_pending(State& state, Job job, std::string why, Instant now, const std::string& by,
                    Cause cause) {
    job.pause_until.reset();
    job.state = JobState::cancelled;
    job.outcome = {.cause = cause, .detail = std::move(why), .at = now};
    record_ending(state, job, by);
    state.save(job);
}

void adjust(State& state, Job job) {
    job.attempt.adjusted = true;
    state.save(job);
    for (const NodeAllocation& held : held_allocation(job)) send_adjustment(state, job, held.node);
}

void send_adjustment(State& state, const Job& job, const std::string& node) {
    state.send(node, Adjust{.attempt = attempt_of(job),
                            .time_limit = state.spec_of(job).time_limit,
                            .suspended = job.is_suspended(),
                            .notice = job.attempt.notice});
}

Stop stop_order(const Job& job) {
    return {.attempt = attempt_of(job),
            .requeued = job.state == JobState::running && is_being_requeued(job)};
}

bool is_being_requeued(const Job& job) {
    return job.attempt.ending && job.attempt.ending->cause == Cause::requeued;
}

Allocation held_allocation(const Job& job) {
    const Attempt& attempt = job.attempt;
    Allocation held;
    for (std::size_t part = 0; part < attempt.parts.size(); ++part) {
        if (attempt.parts[part].stage != Stage::ended) held.push_back(attempt.allocation[part]);
    }
    // The licences are listed with the first node, and are held until the last has ended.
    if (!held.empty()) held.front().licenses = attempt.allocation.front().licenses;
    return held;
}

}  // namespace berth::controller
