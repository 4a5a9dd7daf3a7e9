// What agents tell the controller. Any order may have been lost with a connection, so a node's
// greeting is checked against the ledger and whatever is missing is sent again.
#include <algorithm>

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/give_way.h"

namespace berth::controller {
namespace {

// The node has no record of a part that the ledger has given it.
void settle_unknown(Job& job, std::size_t index, const Hello& hello, Instant now) {
    Part& part = job.attempt.parts[index];
    if (part.stage == Stage::unsent) return;
    if (part.spool != hello.spool) {
        end_part(job, index,
                 {.cause = Cause::unaccounted,
                  .detail = formatted("{} has no record of it", hello.node),
                  .at = now});
    } else if (part.stage == Stage::launched) {
        part.stage = Stage::unsent;  // with no claim in the spool, it never ran
    } else {
        end_part(job, index, {.cause = Cause::declined, .at = now});
    }
}

// Only in memory: the next sample is never far off.
void note_usage(Part& part, const Report& report, Instant now) {
    part.cpu_time = report.usage.cpu_time;
    part.memory = report.usage.memory;
    part.peak_memory = report.usage.peak_memory;
    part.activity = report.activity;
    part.heard = now;
}

// So that whoever watches a job learns that its node has gone or come back.
void announce_jobs_on(State& state, const std::string& node) {
    for (const JobId id : state.on_nodes) {
        const Job& job = state.jobs.at(id);
        if (job.open_part_on(node)) state.announce(job);
    }
}

// A card that has vanished stays on the list, fenced, so that jobs wait for it and are not refused.
void keep_missing_gpus(const State& state, const Node& known, Hardware& hardware) {
    std::size_t expected = known.hardware.gpus.size();
    const DeclaredNode* declared = state.site.find_node(known.name);
    if (declared != nullptr && declared->gpus) {
        expected = std::min(expected, static_cast<std::size_t>(declared->gpus->count));
    }
    const bool real = !hardware.layout.empty() && !known.hardware.layout.empty();
    for (Gpu gpu : known.hardware.gpus) {
        if (!real || hardware.gpus.size() >= expected) return;
        if (std::ranges::find(hardware.gpus, gpu.uuid, &Gpu::uuid) != hardware.gpus.end()) continue;
        gpu.fault = kMissingGpu;
        gpu.occupied = false;
        hardware.gpus.push_back(std::move(gpu));
    }
}

// An attempt that the ledger has given up on may be using what it would give to others.
void note_stray(State& state, Node& node, const Report& report) {
    auto& strays = state.strays[node.name];
    if (report.outcome) {
        strays.erase(report.attempt);
    } else if (strays.insert(report.attempt).second) {
        state.effects.orders.emplace_back(node.name, Stop{report.attempt});
    }
    if (std::exchange(node.has_strays, !strays.empty()) != !strays.empty())
        state.refresh(node.name);
}

}  // namespace

void node_joined(State& state, const Hello& hello, Instant now) {
    Node* node = state.find_node(hello.node);
    if (node == nullptr) fail(Code::unknown_host, "the site has no node " + in_quotes(hello.node));
    node->online = true;
    node->has_strays = false;
    state.strays.erase(hello.node);
    state.spools[hello.node] = hello.spool;
    if (std::exchange(node->address, hello.address) != hello.address) state.save(*node);
    node_changed(state, hello.node, hello.hardware);

    std::set<AttemptId> known;
    for (const Report& report : hello.attempts) known.insert(report.attempt);
    for (const JobId id : std::set(state.on_nodes)) {
        Job job = state.jobs.at(id);
        const auto index = job.open_part_on(hello.node);
        if (!index) continue;
        if (!known.contains(attempt_of(job))) {
            settle_unknown(job, *index, hello, now);
            advance(state, job, now);
        } else if (job.attempt.parts[*index].stage == Stage::stopping) {
            state.effects.orders.emplace_back(hello.node, stop_order(job));
        }
    }
    for (const Report& report : hello.attempts) node_reported(state, hello.node, report, now);
    announce_jobs_on(state, hello.node);
}

void node_changed(State& state, const std::string& node, const Hardware& hardware) {
    Node& known = *state.find_node(node);
    Hardware present = hardware;
    keep_missing_gpus(state, known, present);
    // Stored, so that jobs can be admitted while the node is down.
    const bool is_news = lasting_part(present) != lasting_part(known.hardware);
    known.hardware = std::move(present);
    state.schedule.is_stale = state.schedule.is_stale || is_news;
    is_news ? state.save(known) : state.refresh(node);
}

void node_reported(State& state, const std::string& node, const Report& report, Instant now) {
    if (report.outcome) state.effects.orders.emplace_back(node, Forget{report.attempt});
    const auto found = state.jobs.find(report.attempt.job);
    const bool current = found != state.jobs.end() && attempt_of(found->second) == report.attempt;
    const auto index = current ? found->second.open_part_on(node) : std::nullopt;
    Node& sender = *state.find_node(node);
    if (!index) return note_stray(state, sender, report);

    Job& job = found->second;
    note_usage(job.attempt.parts[*index], report, now);
    if (report.ready) note_moment(state, job, now);
    // The order may have been lost with a connection, or have come before the job began.
    if (job.attempt.adjusted && report.ready && !report.outcome) send_adjustment(state, job, node);
    if (report.ready && *index == 0) {
        // Not worth a commit: the node says it again whenever it connects.
        job.attempt.logs = report.logs;
        if (job.attempt.parts[0].stage == Stage::launched && !report.outcome)
            job.attempt.parts[0].stage = Stage::ready;
        state.announce(job);
    }
    if (report.outcome) {
        Job ended = job;
        Outcome outcome = *report.outcome;
        if (const Millis skew = now - report.sent; std::chrono::abs(skew) > Seconds{1}) {
            outcome.at += skew;
        }
        if (!report.node_fault.empty()) {
            ended.note_broken(node);
            if (!sender.drained) sender.drained = report.node_fault;
            state.save(sender);
        }
        end_part(ended, *index, outcome);
        advance(state, ended, now);
    } else if (report.ready && *index > 0 && job.attempt.parts[*index].stage == Stage::launched) {
        job.attempt.parts[*index].stage = Stage::ready;
        advance(state, job, now);
    } else {
        judge_idleness(state, job.id, now);
    }
}

void node_left(State& state, const std::string& node) {
    if (Node* known = state.find_node(node)) known->online = false;
    state.spools.erase(node);
    state.refresh(node);
    announce_jobs_on(state, node);
}

void node_silent(State& state, const std::string& node, Millis silence, Instant now) {
    if (silence < state.site.rules.contact_timeout) return;
    give_up_parts_on(state, node, "was out of contact for longer than its lease", now, silence);
}

}  // namespace berth::controller
