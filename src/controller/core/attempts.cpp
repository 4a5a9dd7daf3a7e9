#include "controller/core/attempts.h"

#include <algorithm>

#include "base/format.h"
#include "controller/admission/targets.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostBrokenNodes = 2;

JobState final_state(const Job& job, const Outcome& outcome) {
    // An acknowledged cancellation stands, even if the job beat it to the end.
    if (job.state == JobState::stopping) return JobState::cancelled;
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

Outcome outcome_of(const Job& job, Instant now) {
    Outcome outcome = job.attempt.ending.value_or(Outcome{.cause = Cause::declined, .at = now});
    outcome.cpu_time = {};
    for (const Part& part : job.attempt.parts) {
        outcome.cpu_time += part.cpu_time;
        outcome.peak_memory = std::max(outcome.peak_memory, part.peak_memory);
        std::ranges::copy(part.activity.gpus, std::back_inserter(outcome.gpus));
    }
    const bool was_told_to_go =
        job.state == JobState::stopping ||
        (outcome.cause == Cause::exited && outcome.status.shell_code() != 0);
    if (was_told_to_go && !job.cancelled_by && !job.attempt.why_ended.empty()) {
        outcome.cause = Cause::cancelled;
        outcome.detail = job.attempt.why_ended;
    }
    return outcome;
}

// What it was told and found to be doing held only for that attempt.
void return_to_queue(Job& job) {
    job.state = JobState::pending;
    job.attempt.logs.reset();
    job.attempt.own_submission.reset();
    job.attempt.is_guest = false;
    job.attempt.notice = {};
    job.attempt.why_ended.clear();
    job.attempt.worst_idleness = Idleness::none;
    if (job.broken_nodes.size() < kMostBrokenNodes) return;
    job.held = true;
    job.operator_hold = formatted("{} failed under it", join(job.broken_nodes, " and "));
}

void conclude(State& state, Job job, Instant now) {
    const Outcome outcome = outcome_of(job, now);
    const std::optional<bool> may_requeue = state.spec_of(job).requeue;
    const bool never_ran = outcome.cause == Cause::declined;
    // One that was warned may have saved its work and left, with any exit code.
    const bool gave_way = job.attempt.give_way_at && may_requeue != false &&
                          outcome.cause != Cause::unaccounted && outcome.cause != Cause::time_limit;
    const bool runs_again =
        job.state == JobState::running &&
        (never_ran || gave_way || outcome.cause == Cause::requeued ||
         (outcome.cause == Cause::lost && may_requeue.value_or(state.site.requeue)));
    if (!never_ran)
        bill(state, job, outcome.cause == Cause::requeued ? now : std::min(outcome.at, now));
    close_history(state, job);
    if (job.attempt.give_way_at) ++job.preemptions;
    job.attempt.parts.clear();
    job.attempt.ending.reset();
    job.attempt.suspension = Suspension::none;
    job.attempt.adjusted = false;
    job.attempt.idleness = Idleness::none;
    job.attempt.give_way_at = job.attempt.idle_deadline = std::nullopt;
    if (never_ran || runs_again) {
        job.attempt.allocation.clear();
        job.attempt.started.reset();
    }
    if (runs_again) {
        return_to_queue(job);
        if (!never_ran) ++job.restarts;
    } else {
        job.state = final_state(job, outcome);
        job.outcome = outcome;
    }
    state.save(job);
    // Or a job that requeues itself at its time limit would keep its GPUs for ever.
    if (runs_again && outcome.cause == Cause::requeued && !gave_way)
        state.send_to_back(job.submission);
}

void launch_part(State& state, Job& job, std::size_t part) {
    const std::string& node = job.attempt.allocation[part].node;
    const auto spool = state.spools.find(node);
    if (job.attempt.parts[part].stage != Stage::unsent || spool == state.spools.end()) return;
    job.attempt.parts[part] = {Stage::launched, spool->second, state.site.rules.lease};
    const Site& site = state.site;
    const Account* account = site.find_account(state.spec_of(job).account);
    JobView view = state.view(job);
    // No node needs them, and there is a copy for each.
    view.job.attempt.parts = std::vector<Part>();
    state.effects.orders.emplace_back(
        node, Launch{.view = std::move(view),
                     .cluster = site.name,
                     .part = part,
                     .rules = site.rules,
                     .site_environment = site.site_environment,
                     .target = admission::target_of(*state.find_node(node)),
                     .account_members =
                         account == nullptr ? People{} : account->allow.value_or(People{})});
}

void stop_parts(State& state, Job& job) {
    for (std::size_t i = 0; i < job.attempt.parts.size(); ++i) {
        Stage& stage = job.attempt.parts[i].stage;
        if (stage == Stage::unsent) stage = Stage::ended;
        if (stage == Stage::launched || stage == Stage::ready) {
            stage = Stage::stopping;
            state.effects.orders.emplace_back(job.attempt.allocation[i].node, stop_order(job));
        }
    }
}

// The node's clock may run slow, and a heartbeat may be seconds on its way.
Millis with_margin(Seconds lease) { return lease + (Millis(lease) / 10) + Seconds{5}; }

}  // namespace

void advance(State& state, Job job, Instant now) {
    const auto is_at = [](Stage stage) {
        return [stage](const Part& part) { return part.stage == stage; };
    };
    if (job.attempt.ending || job.state == JobState::stopping) {
        stop_parts(state, job);
        if (std::ranges::all_of(job.attempt.parts, is_at(Stage::ended)))
            return conclude(state, job, now);
    } else {
        for (std::size_t i = 1; i < job.attempt.parts.size(); ++i) launch_part(state, job, i);
        if (std::all_of(job.attempt.parts.begin() + 1, job.attempt.parts.end(),
                        is_at(Stage::ready))) {
            launch_part(state, job, 0);
        }
    }
    state.save(job);
}

Stop stop_order(const Job& job) {
    return {attempt_of(job), job.state == JobState::running && is_being_requeued(job)};
}

bool is_being_requeued(const Job& job) {
    return job.attempt.ending && job.attempt.ending->cause == Cause::requeued;
}

void send_adjustment(State& state, const Job& job, const std::string& node) {
    state.effects.orders.emplace_back(node, Adjust{attempt_of(job), state.spec_of(job).time_limit,
                                                   job.is_suspended(), job.attempt.notice});
}

void adjust(State& state, Job job) {
    job.attempt.adjusted = true;
    state.save(job);
    for (const NodeAllocation& node_allocation : held_allocation(job))
        send_adjustment(state, job, node_allocation.node);
}

void cancel_pending(State& state, Job job, std::string why, Instant now) {
    job.state = JobState::cancelled;
    job.outcome = {.cause = Cause::cancelled, .detail = std::move(why), .at = now};
    state.save(job);
}

Allocation held_allocation(const Job& job) {
    Allocation held;
    for (std::size_t i = 0; i < job.attempt.parts.size(); ++i) {
        if (job.attempt.parts[i].stage != Stage::ended) held.push_back(job.attempt.allocation[i]);
    }
    return held;
}

void end_part(Job& job, std::size_t part, const Outcome& outcome) {
    const bool script_unsent = job.attempt.parts[0].stage == Stage::unsent;
    job.attempt.parts[part].stage = Stage::ended;
    job.attempt.parts[part].cpu_time = outcome.cpu_time;
    job.attempt.parts[part].peak_memory = outcome.peak_memory;
    if (outcome.cause == Cause::lost) job.note_broken(job.attempt.allocation[part].node);
    // A job that asks to be requeued often exits next. One that may be alive is never run again.
    if (is_being_requeued(job)) {
        if (outcome.cause == Cause::unaccounted) job.attempt.ending = outcome;
    } else if (part == 0) {
        // If it was stopped because another part failed, that failure is the reason.
        if (!job.attempt.ending || outcome.cause != Cause::cancelled) job.attempt.ending = outcome;
    } else if (!job.attempt.ending && job.state == JobState::running) {
        job.attempt.ending = outcome;
        if (script_unsent && outcome.cause != Cause::launch_failed) {
            job.attempt.ending->cause = Cause::declined;
        }
    }
}

void give_up_parts_on(State& state, const std::string& node, std::string_view why, Instant now,
                      std::optional<Millis> silence) {
    for (const JobId id : std::set(state.on_nodes)) {
        Job job = state.jobs.at(id);
        const auto index = job.open_part_on(node);
        if (!index) continue;
        const Part& part = job.attempt.parts[*index];
        const bool sent = part.stage != Stage::unsent;
        if (silence && sent && (part.lease == Seconds{0} || *silence < with_margin(part.lease))) {
            continue;
        }
        end_part(job, *index,
                 {.cause = sent ? Cause::lost : Cause::declined,
                  .detail = formatted("{} {}", node, why),
                  .at = now});
        advance(state, job, now);
    }
}

}  // namespace berth::controller
