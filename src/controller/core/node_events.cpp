// What agents tell the controller. Any order may have been lost with a connection, so a node's
// greeting is checked against the ledger and whatever is missing is sent again.
#include <algorithm>
#include <ranges>
#include <span>

#include "base/format.h"
#include "base/host_list.h"
#include "controller/core/adoption.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/give_way.h"
#include "controller/core/gpu_faults.h"
#include "controller/core/hangs.h"
#include "controller/core/launch_faults.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// Whether the node has ever said that the part began.
bool has_begun(const Job& job, std::size_t index) {
    return job.attempt.parts[index].stage == Stage::ready || (index == 0 && job.attempt.logs);
}

// A part that was running at a backup may have ended at any time since. Only the time for which it
// is known to have run is billed.
Instant last_known_time(const Job& job, const Part& part, Instant now) {
    const bool is_from_backup = job.is_restored && part.spool.empty();
    if (!is_from_backup) return now;
    return std::min(std::max(part.heard, job.attempt.started.value_or(now)), now);
}

// The node has no record of a part that the ledger has given it.
void settle_unknown(const State& state, Job& job, std::size_t index, Instant now) {
    Part& part = job.attempt.parts[index];
    const std::string& node = job.attempt.allocation[index].node;
    if (part.stage == Stage::unsent) return;
    if (part.spool != *state.spool_of(node) || has_begun(job, index)) {
        end_part(job, index,
                 {.cause = Cause::unaccounted,
                  .detail = formatted("{} has no record of it", node),
                  .at = last_known_time(job, part, now)});
    } else if (part.stage == Stage::launched) {
        part.stage = Stage::unsent;  // with no claim in the spool, it never ran
    } else {
        end_part(job, index, {.cause = Cause::declined, .at = now});
    }
}

// So that whoever watches a job learns that its node has gone or come back.
void announce_jobs_on(State& state, const std::string& node) {
    for (const JobId id : state.on_nodes()) {
        const Job& job = state.job(id);
        if (job.open_part_on(node)) state.announce(job);
    }
}

bool has_never_run(const Report& report) {
    return report.outcome && report.outcome->cause == Cause::declined;
}

// The ledger will not have this attempt, which may be using what the scheduler would give to
// others.
void give_up_stray(State& state, const std::string& node, const Report& report) {
    if (report.outcome) {
        state.send(node, Forget{.attempt = report.attempt});
        state.remove_stray(node, report.attempt);
    } else {
        state.send(node, Stop{report.attempt});
        state.set_stray(node, report.attempt, Stray::told_to_stop);
    }
}

bool keeps_records(const State& state, const std::string& node) {
    return state.find_node(node)->agent_generation >= kGenerationWithLaunchRecords;
}

bool may_be_adopted(State& state, const Report& report, Instant now) {
    return !has_never_run(report) && may_be_lost(state, report.attempt, now);
}

void ask_for_record(State& state, const std::string& node, AttemptId attempt) {
    state.send(node, FindRecord{attempt});
    state.set_stray(node, attempt, Stray::record_asked_for);
}

void note_stray(State& state, const std::string& node, const Report& report, Instant now) {
    const std::map<AttemptId, Stray>& strays = state.strays_on(node);
    if (const auto known = strays.find(report.attempt); known != strays.end()) {
        // A record that has been asked for comes with the latest report.
        if (known->second == Stray::told_to_stop && report.outcome)
            give_up_stray(state, node, report);
    } else if (!may_be_adopted(state, report, now)) {
        if (!has_never_run(report) && is_lost_and_superseded(state, report.attempt))
            record_failed_adoption(state, node, report, "it has been started again");
        give_up_stray(state, node, report);
    } else if (keeps_records(state, node)) {
        ask_for_record(state, node, report.attempt);
    } else {
        record_failed_adoption(state, node, report, node + " has an older berth");
        give_up_stray(state, node, report);
    }
}

// Returns why the attempt cannot be adopted, or nothing if it has been.
std::string adopt_by_record(State& state, const std::string& node, const RecordFound& answer,
                            bool is_genuine, Instant now) {
    if (!answer.record.keepers.empty())
        return "it has not been adopted from " + compress_hosts(answer.record.keepers);
    if (answer.record.job.empty())
        return node + " has no record of its launch, as when an older berth has launched it";
    if (!is_genuine) return "this cluster's controller has not signed its record";
    return adopt(state, node, decode<JobView>(answer.record.job), answer.report, now);
}

// Settles the job's part on a node that does not have it. That waits while the node has a later
// attempt, which may be about to take this one's place.
void settle_missing_part(State& state, JobId id, const std::string& node, Instant now) {
    Job job = state.job(id);
    const auto index = job.open_part_on(node);
    if (!index || has_later_attempt(state, node, attempt_of(job))) return;
    settle_unknown(state, job, *index, now);
    advance(state, std::move(job), now);
}

// `later` has not been adopted after all, so the ledger's own attempt waits for it no longer.
void settle_earlier_attempt(State& state, const std::string& node, AttemptId later, Instant now) {
    const Job* job = state.jobs().find(later.job);
    if (job != nullptr && job->attempt.number < later.number)
        settle_missing_part(state, later.job, node, now);
}

// Compares the parts that the ledger has given the node with those that the node knows of.
void resend_lost_orders(State& state, const Hello& hello, Instant now) {
    std::set<AttemptId> known;
    for (const Report& report : hello.attempts) known.insert(report.attempt);

    // A copy, since a job that is concluded leaves the set.
    for (const JobId id : std::set(state.on_nodes())) {
        const auto index = state.job(id).open_part_on(hello.node);
        if (!index) continue;
        const Job& job = state.job(id);
        if (!known.contains(attempt_of(job))) {
            settle_missing_part(state, id, hello.node, now);
        } else if (job.attempt.parts[*index].stage == Stage::stopping) {
            state.send(hello.node, stop_order(job));
        }
    }
}

// The dates of a run are wrong if a clock was stepped while the controller could not see it: across
// a reboot of its host, or on a node that was out of contact. The supervisor's own measure then
// stands.
void correct_start(Attempt& attempt, std::size_t part, const Outcome& outcome, const Hooks& hooks) {
    if (!outcome.held_for) return;
    // The script's part is launched only after the other parts' prologs. If something else delayed
    // it, their own measures put the start back.
    const bool began_with_attempt = part > 0 || attempt.parts.size() == 1;
    const Seconds longest_launch = Seconds{10} + (began_with_attempt ? Seconds{0} : hooks.timeout);

    const Instant started = outcome.at - std::max(*outcome.held_for, Millis{0});
    if (std::chrono::abs(started - attempt.started.value_or(started)) <= longest_launch) return;
    attempt.started = started;
    if (attempt.ending) attempt.ending->at = outcome.at;
}

void note_end_of_part(State& state, Job& job, std::size_t index, const Report& report, Blame blame,
                      Instant now) {
    const std::string name = job.attempt.allocation[index].node;
    Outcome outcome = settle_launch(state, job, name, report, blame);
    // A node that finds no claim believes that the job never ran, but the claim was removed.
    if (outcome.cause == Cause::declined && outcome.detail.empty() && has_begun(job, index)) {
        outcome.cause = Cause::unaccounted;
        outcome.detail = formatted("{} has no record of it", name);
    }

    // The outcome is dated by the node's clock.
    const Millis skew = now - report.sent;
    if (std::chrono::abs(skew) > Seconds{1}) outcome.at += skew;
    outcome.at = std::min(outcome.at, now);
    correct_start(job.attempt, index, outcome, state.site().rules.hooks);

    if (!report.node_fault.empty()) {
        job.note_broken(name);
        if (!state.find_node(name)->drained) state.drain(name, report.node_fault, {});
    }
    const bool is_nodes_fault =
        report.launch_fault && (blame == Blame::no_doubt || blame == Blame::node);
    if (outcome.cause == Cause::declined && (is_nodes_fault || !report.node_fault.empty()))
        state.count_failed_launch(name);
    note_gpu_fault(state, job, index, outcome);
    end_part(job, index, outcome);
}

// advance() takes time in proportion to the job's nodes. So it is called only for the part that
// begins the attempt's ending, and for the last.
void part_ended(State& state, const Job& job, std::size_t index, const Report& report, Blame blame,
                Instant now) {
    const std::vector<Part>& parts = job.attempt.parts;
    const auto is_other_stopping = [&](const Part& part) {
        return part.stage == Stage::stopping && &part != &parts[index];
    };
    const auto note_end = [&](Job& changed) {
        note_end_of_part(state, changed, index, report, blame, now);
    };
    if (index > 0 && std::ranges::any_of(std::views::reverse(parts), is_other_stopping)) {
        state.change_parts(job.id, note_end);
        return;
    }

    Job changed = job;
    note_end(changed);
    advance(state, std::move(changed), now);
}

// Likewise, only the last part to be ready advances the job.
void part_ready(State& state, const Job& job, std::size_t index, Instant now) {
    state.note_part_ready(job.id, index);
    const auto others = std::span(job.attempt.parts).subspan(1);
    const auto is_launched = [](const Part& part) { return part.stage == Stage::launched; };
    if (std::ranges::none_of(std::views::reverse(others), is_launched)) advance(state, job, now);
}

void judge_activity(State& state, JobId id, std::size_t part, Instant now) {
    const bool is_stopped = stop_if_gpu_is_lost(state, id, part, now);
    if (is_stopped) return;
    judge_idleness(state, id, now);
    judge_hang(state, id, now);
}

}  // namespace

void node_joined(State& state, const Hello& hello, Instant now) {
    const Node* known = state.find_node(hello.node);
    if (known == nullptr) fail(Code::unknown_host, "the site has no node " + in_quotes(hello.node));
    if (known->address != hello.address || known->agent_generation != hello.generation) {
        Node changed = *known;
        changed.address = hello.address;
        changed.agent_generation = hello.generation;
        state.save(changed);
    }
    state.set_online(hello.node, hello.spool);
    note_boot(state, hello.node, hello.boot_id);
    node_changed(state, hello.node, hello.hardware, now);

    // First, since a lost attempt may be about to take the place of one that the node lacks.
    for (const Report& report : hello.attempts) {
        if (keeps_records(state, hello.node) && may_be_adopted(state, report, now))
            ask_for_record(state, hello.node, report.attempt);
    }
    resend_lost_orders(state, hello, now);
    for (const Report& report : hello.attempts) node_reported(state, hello.node, report, now);
    announce_jobs_on(state, hello.node);
}

void node_reported(State& state, const std::string& node, const Report& report, Instant now) {
    const Job* found = state.jobs().find(report.attempt.job);
    const bool is_current = found != nullptr && attempt_of(*found) == report.attempt;
    const auto index = is_current ? found->open_part_on(node) : std::nullopt;
    if (!index) {
        note_stray(state, node, report, now);
        return;
    }

    const Blame blame = judge_launch(state, *found, node, report);
    if (blame == Blame::undecided) return;
    if (report.outcome)
        state.send(node, Forget{.attempt = report.attempt, .is_nodes_fault = blame == Blame::node});

    const Job& job = *found;
    if (*index == 0 && !report.steps.empty()) store_steps(state, job.id, report, now);
    state.note_usage(job.id, *index, report, now);
    if (report.ready) {
        if (!report.outcome) note_moment(state, job, now);
        // The adjustment may have been lost with a connection, or have come before the job began.
        if (job.attempt.adjusted && !report.outcome) send_adjustment(state, job, node);
        if (*index == 0) state.note_script_start(job.id, report);
    }

    if (report.outcome) {
        part_ended(state, job, *index, report, blame, now);
    } else if (report.ready && job.attempt.parts[*index].stage == Stage::launched) {
        part_ready(state, job, *index, now);
    } else {
        judge_activity(state, job.id, *index, now);
    }
}

void node_found_record(State& state, const std::string& node, const RecordFound& answer,
                       bool is_genuine, Instant now) {
    const Report& report = answer.report;
    if (!is_asked_for_record(state, node, report.attempt)) {
        // The job has been adopted meanwhile, by the record of another of its nodes.
        node_reported(state, node, report, now);
        return;
    }

    if (may_be_adopted(state, report, now)) {
        if (is_record_expected(state, report.attempt, answer.record.keepers, now)) {
            state.record_waits()[{node, report.attempt}] = answer.record.keepers;
            return;
        }
        const std::string obstacle = adopt_by_record(state, node, answer, is_genuine, now);
        if (obstacle.empty()) {
            node_reported(state, node, report, now);
            return;
        }
        record_failed_adoption(state, node, report, obstacle);
    }
    give_up_stray(state, node, report);
    settle_earlier_attempt(state, node, report.attempt, now);
}

void node_left(State& state, const std::string& node) {
    state.set_offline(node);
    announce_jobs_on(state, node);
}

void node_silent(State& state, const std::string& node, Millis silence, Instant now) {
    if (silence < state.site().rules.contact_timeout) return;
    const Node* known = state.find_node(node);
    if (known != nullptr && !is_away_for_reboot(state, *known, now)) state.note_lost(node);
    give_up_parts_on(state, node, "was out of contact for longer than its lease", now, silence);
}

}  // namespace berth::controller
