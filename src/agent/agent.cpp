#include "agent/agent.h"

#include <algorithm>

#include "base/error.h"

namespace berth {

constexpr Seconds kRest{1};

Agent::Agent(std::string node, std::string spool, Machine& machine)
    : node_(std::move(node)), spool_(std::move(spool)), machine_(machine) {}

void Agent::adopt(AttemptId attempt) {
    attempts_[attempt] = {.report = {.attempt = attempt}, .supervised = true};
}

void Agent::controller_connected() {
    hardware_ = machine_.hardware();
    Hello hello{.node = node_, .spool = spool_, .hardware = hardware_};
    for (const auto& [id, attempt] : attempts_) hello.attempts.push_back(attempt.report);
    machine_.send_to_controller(hello);
}

void Agent::ordered(const Order& order, Instant now) {
    const auto with_attempt = [&](AttemptId id, const auto& action) {
        if (const auto found = attempts_.find(id); found != attempts_.end()) action(found->second);
    };
    const auto on_launch = [&](const Launch& wanted) {
        const AttemptId id = attempt_of(wanted.view.job);
        if (attempts_.contains(id)) return;
        launch(attempts_[id] = {.report = {.attempt = id}, .launch = wanted}, now);
    };
    const auto on_stop = [&](const Stop& wanted) {
        with_attempt(wanted.attempt, [&](Attempt& attempt) { stop(attempt, now); });
    };
    const auto on_signal = [&](const Signal& wanted) {
        machine_.send_to_supervisor(wanted.attempt, order);
    };
    const auto on_forget = [&](const Forget& wanted) {
        if (attempts_.erase(wanted.attempt) > 0) machine_.discard(wanted.attempt);
    };
    std::visit(Overloaded{on_launch, on_stop, on_signal, on_forget}, order);
}

void Agent::launch(Attempt& attempt, Instant now) {
    if (!attempt.launch) return;
    Share& share = attempt.launch->view.job.allocation.at(0);
    attempt.uses_gpus = !share.gpus.empty();
    if (attempt.uses_gpus) refresh_hardware();
    if (!find_gpus(share))
        return end(attempt, Cause::declined, "a GPU is gone or in outside use", now);
    try {
        machine_.start_supervisor(*attempt.launch);
        attempt.supervised = true;
    } catch (const Failure& failure) {
        // The fault is the node's, so the job goes back to the queue and the node rests a while.
        problem_ = failure.what();
        rest_until_ = now + kRest;
        refresh_hardware();
        end(attempt, Cause::declined, {}, now);
    }
}

// The controller chose by UUID, from a list that may be stale by now.
bool Agent::find_gpus(Share& share) const {
    for (Gpu& gpu : share.gpus) {
        const auto present = std::ranges::find(hardware_.gpus, gpu.uuid, &Gpu::uuid);
        if (present == hardware_.gpus.end() || present->occupied) return false;
        gpu = *present;
    }
    return true;
}

void Agent::stop(Attempt& attempt, Instant now) {
    attempt.stop_wanted = true;
    if (attempt.report.outcome) return;
    if (!attempt.supervised) return end(attempt, Cause::declined, {}, now);
    machine_.send_to_supervisor(attempt.report.attempt, Stop{attempt.report.attempt});
}

void Agent::supervisor_reported(const Report& report) {
    if (const auto found = attempts_.find(report.attempt); found != attempts_.end())
        publish(found->second, report);
}

void Agent::supervisor_gone(AttemptId id, std::optional<Report> claim, Instant now) {
    const auto found = attempts_.find(id);
    if (found == attempts_.end() || found->second.report.outcome) return;
    Attempt& attempt = found->second;
    attempt.supervised = false;
    if (claim && claim->outcome) return publish(attempt, *claim);
    if (claim || attempt.report.logs) {
        if (claim && claim->logs) attempt.report.logs = claim->logs;
        machine_.kill_leftovers(id);
        return end(attempt, Cause::lost, "its supervisor was killed, or its node restarted", now);
    }
    // It never ran. tick() tries again if the launch is at hand; otherwise the controller does.
    if (attempt.stop_wanted || !attempt.launch) end(attempt, Cause::declined, {}, now);
}

void Agent::tick(Instant now) {
    if (now >= rest_until_) problem_.clear();
    refresh_hardware();
    for (auto& [id, attempt] : attempts_) {
        if (!attempt.supervised) launch(attempt, now);
    }
}

void Agent::end(Attempt& attempt, Cause cause, std::string detail, Instant now) {
    Report report = attempt.report;
    report.outcome = {.cause = cause, .detail = std::move(detail), .at = now};
    publish(attempt, report);
}

void Agent::publish(Attempt& attempt, const Report& report) {
    attempt.report = report;
    attempt.launch.reset();
    // Or the job's own use of its GPUs would pass for someone else's.
    if (report.outcome && attempt.uses_gpus) refresh_hardware();
    machine_.send_to_controller(report);
}

void Agent::refresh_hardware() {
    Hardware present = machine_.hardware();
    present.problem = problem_;
    if (present == hardware_) return;
    hardware_ = std::move(present);
    machine_.send_to_controller(hardware_);
}

}  // namespace berth
