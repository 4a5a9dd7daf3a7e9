// What agents tell the controller. Any order may have been lost with a connection, so a node's
// greeting is checked against the ledger and whatever is missing is sent again.
#include <algorithm>

#include "base/error.h"
#include "controller/controller.h"

namespace berth {
namespace {

JobState final_state(const Job& job, const Outcome& outcome) {
    // An acknowledged cancellation stands, even if the job beat it to the end.
    if (job.state == JobState::stopping || outcome.cause == Cause::cancelled)
        return JobState::cancelled;
    if (outcome.cause == Cause::time_limit) return JobState::timed_out;
    if (outcome.cause == Cause::lost) return JobState::node_failed;
    return outcome.cause == Cause::exited && outcome.status.shell_code() == 0 ? JobState::completed
                                                                              : JobState::failed;
}

void end_attempt(State& state, Job job, const Outcome& outcome) {
    if (outcome.cause == Cause::declined) {
        job.allocation.clear();
        job.started.reset();
    }
    if (outcome.cause == Cause::declined && job.state == JobState::running) {
        job.state = JobState::pending;
    } else {
        job.state = final_state(job, outcome);
        job.outcome = outcome;
    }
    state.save(job);
}

// The node has no record of an attempt that the ledger has given it.
void settle_unknown(State& state, const Job& job, const Hello& hello, Instant now) {
    if (job.spool != hello.spool) {
        end_attempt(state, job,
                    {.cause = Cause::lost,
                     .detail = "the node's record of the job was deleted",
                     .at = now});
    } else if (job.state == JobState::stopping) {
        end_attempt(state, job, {.cause = Cause::declined, .at = now});
    } else {
        send_launch(state, job);  // with no claim in the spool, it never ran
    }
}

Hardware lasting(Hardware hardware) {
    hardware.problem.clear();
    for (Gpu& gpu : hardware.gpus) gpu.occupied = false;
    return hardware;
}

}  // namespace

void node_joined(State& state, const Hello& hello, Instant now) {
    Node* node = state.find_node(hello.node);
    if (node == nullptr) fail(Code::unknown_host, "the site has no node " + in_quotes(hello.node));
    node->online = true;
    state.spools[hello.node] = hello.spool;
    node_changed(state, hello.node, hello.hardware);

    std::set<AttemptId> known;
    for (const Report& report : hello.attempts) {
        known.insert(report.attempt);
        node_reported(state, hello.node, report);
    }
    for (const JobId id : std::set(state.on_nodes)) {
        const Job job = state.jobs.at(id);
        if (job.allocation.front().node != hello.node) continue;
        if (!known.contains(attempt_of(job))) {
            settle_unknown(state, job, hello, now);
        } else if (job.state == JobState::stopping) {
            state.order(job, Stop{attempt_of(job)});
        }
    }
}

void node_changed(State& state, const std::string& node, const Hardware& hardware) {
    Node& known = *state.find_node(node);
    // Stored, so that jobs can be admitted while the node is down.
    if (lasting(hardware) != lasting(known.hardware)) {
        state.ledger.put(Node{.name = node, .hardware = lasting(hardware)});
    }
    known.hardware = hardware;
    state.pass_from = 0;
}

void node_reported(State& state, const std::string& node, const Report& report) {
    const auto found = state.jobs.find(report.attempt.job);
    const bool current = found != state.jobs.end() && found->second.on_node() &&
                         attempt_of(found->second) == report.attempt &&
                         found->second.allocation.front().node == node;
    if (report.outcome) state.effects.orders.emplace_back(node, Forget{report.attempt});
    if (!current) {
        if (!report.outcome) state.effects.orders.emplace_back(node, Stop{report.attempt});
        return;
    }
    Job& job = found->second;
    if (report.logs) job.logs = report.logs;
    if (report.outcome) return end_attempt(state, job, *report.outcome);
    // Not worth a commit: the node says it again whenever it connects.
    state.effects.changes.push_back(state.view(job));
}

void node_left(State& state, const std::string& node) {
    state.find_node(node)->online = false;
    state.spools.erase(node);
    state.pass_from = 0;
}

}  // namespace berth
