#include "node/agent/agent.h"

#include <algorithm>
#include <cstdlib>

#include "base/format.h"
#include "node/supervisor/node_checks.h"

namespace berth::node {
namespace {

void take_out_of_service(const NodeAllocation& stuck, JobId job, Hardware& hardware) {
    for (Gpu& gpu : hardware.gpus) {
        if (std::ranges::find(stuck.gpus, gpu.uuid, &Gpu::uuid) == stuck.gpus.end()) continue;
        gpu.fault = formatted("a process of job {} will not die", job);
    }
    for (Cpu& cpu : hardware.layout) {
        cpu.fenced = cpu.fenced || std::ranges::binary_search(stuck.threads, cpu.threads.at(0));
    }
}

}  // namespace

Agent::Agent(std::string node, std::string spool, Machine& machine)
    : node_(std::move(node)), spool_(std::move(spool)), machine_(machine) {}

void Agent::configure(const Configure& configure) {
    idle_ = configure.rules.idle;
    hang_window_ = configure.rules.hang_window;
    is_drained_ = configure.is_drained;

    // On resuming a node, the controller drops the faults that it has been told of.
    if (resumes_.value_or(configure.resumes) != configure.resumes) must_resend_hardware_ = true;
    resumes_ = configure.resumes;
}

void Agent::adopt(AttemptId attempt) { attempts_[attempt] = {.report = {.attempt = attempt}}; }

void Agent::adopt_unclaimed(AttemptId attempt) {
    adopt(attempt);
    attempts_.at(attempt).has_lost_claim = true;
}

void Agent::controller_connected(Instant now, std::optional<Address> address, std::string boot_id) {
    hardware_ = read_hardware();
    Hello hello{.node = node_,
                .spool = spool_,
                .hardware = hardware_,
                .address = std::move(address),
                .boot_id = std::move(boot_id),
                .generation = kAgentGeneration};
    for (auto& [id, attempt] : attempts_) {
        if (attempt.report.launch_fault) attempt.report.launch_fault->seconds_in_doubt = 0;
        attempt.report.sent = now;
        Report& listed = hello.attempts.emplace_back(attempt.report);
        // Many jobs' steps might not fit in one message, so they follow. The outcome goes with
        // them, since the controller takes no steps of an attempt that is over.
        if (!listed.steps.empty()) listed.outcome.reset();
        listed.steps.clear();
    }
    machine_.send_to_controller(hello);
    for (const auto& [id, attempt] : attempts_) {
        if (!attempt.report.steps.empty()) machine_.send_to_controller(attempt.report);
    }
}

void Agent::ordered(const Order& order, Instant now) {
    const auto on_launch = [&](const Launch& wanted) {
        if (!attempts_.contains(attempt_of(wanted.view.job)))
            launch(with_outline_expanded(wanted), now);
    };
    const auto for_supervisor = [&](const auto& wanted) {
        if constexpr (requires { wanted.attempt; })
            machine_.send_to_supervisor(wanted.attempt, order);
    };
    const auto on_stop = [&](const Stop& wanted) { stop(wanted, now); };
    const auto on_forget = [&](const Forget& wanted) { forget(wanted); };
    const auto on_find = [&](const FindRecord& wanted) { send_record(wanted.attempt, now); };
    const auto on_check = [&](const RunCheck& wanted) {
        const bool is_new = checks_.ask(wanted.check);
        if (is_new) machine_.start_check(wanted.check);
    };
    const auto on_stored = [&](const StepsStored& stored) {
        const auto found = attempts_.find(stored.attempt);
        if (found == attempts_.end()) return;
        std::erase_if(found->second.report.steps,
                      [&](const StepRecord& step) { return step.revision <= stored.revision; });
        machine_.send_to_supervisor(stored.attempt, order);
    };
    const auto on_heartbeat = [&](const Heartbeat& heartbeat) {
        last_contact_ = heartbeat.sent;
        for (const auto& [id, attempt] : attempts_) {
            if (attempt.has_lease) machine_.send_to_supervisor(id, order);
        }
    };

    std::visit(Overloaded{on_launch, on_stop, on_forget, on_find, on_check, on_stored, on_heartbeat,
                          for_supervisor},
               order);
}

void Agent::forget(const Forget& order) {
    const auto found = attempts_.find(order.attempt);
    if (found == attempts_.end()) return;
    const Report& report = found->second.report;
    if (order.is_nodes_fault && report.launch_fault) {
        checks_.add_fault(*report.launch_fault);
        refresh_hardware();
    }

    // A stuck attempt reports again when its last process has gone.
    if (report.stuck) return;
    attempts_.erase(found);
    machine_.discard(order.attempt);
}

// There is always an answer, since the node gets no jobs until then.
void Agent::send_record(AttemptId id, Instant now) {
    RecordFound answer{.record = machine_.launch_record(id), .report = {.attempt = id}};
    if (const auto found = attempts_.find(id); found != attempts_.end()) {
        answer.report = found->second.report;
    } else {
        answer.report.outcome = {.cause = Cause::declined, .at = now};
    }
    answer.report.sent = now;
    machine_.send_to_controller(answer);
}

void Agent::launch(Launch launch, Instant now) {
    const AttemptId id = attempt_of(launch.view.job);
    TrackedAttempt& attempt = attempts_[id] = {.report = {.attempt = id},
                                               .just_launched = true,
                                               .has_lease = launch.rules.lease > Seconds{0},
                                               .launch_check = own_fault(launch, {}).check};
    if (launch.node_allocation().gpus.empty()) {
        start(attempt, std::move(launch), now);
    } else {
        attempt.waiting_launch = std::move(launch);
        wait_for_gpus(attempt, now);
    }
}

void Agent::start(TrackedAttempt& attempt, Launch launch, Instant now) {
    // The controller may have sent this before it heard that the node is out of service.
    if (!checks_.problem().empty() ||
        !find_gpus(launch.view.job.attempt.allocation.at(launch.part))) {
        end(attempt, Cause::declined, {}, now);
        return;
    }

    launch.share_enforcement = hardware_.share_enforcement;
    launch.confinement = hardware_.confinement;
    launch.last_contact = last_contact_;
    try {
        machine_.start_supervisor(launch);
    } catch (const Failure& failure) {
        decline(attempt, failure.what(), now);
    }
}

void Agent::stop(const Stop& order, Instant now) {
    const auto found = attempts_.find(order.attempt);
    if (found == attempts_.end() || !found->second.waiting_launch) {
        machine_.send_to_supervisor(order.attempt, order);
        return;
    }
    found->second.waiting_launch.reset();
    end(found->second, Cause::declined, {}, now);
}

void Agent::supervisor_reported(const Report& report, Instant now) {
    const auto found = attempts_.find(report.attempt);
    if (found == attempts_.end()) return;
    found->second.window.add(report.usage, idle_, now);
    found->second.hang_watch.add(report.usage, now);
    was_limit_refused_ = was_limit_refused_ || report.was_limit_refused;
    publish(found->second, report, now);
}

bool Agent::has_final_report(AttemptId id) const {
    const auto found = attempts_.find(id);
    if (found == attempts_.end()) return true;
    const TrackedAttempt& attempt = found->second;
    const Report& newest = attempt.waiting_end ? *attempt.waiting_end : attempt.report;
    return newest.outcome && !newest.stuck;
}

void Agent::supervisor_gone(AttemptId id, std::optional<Report> claim, Instant now) {
    if (has_final_report(id)) return;
    TrackedAttempt& attempt = attempts_.at(id);

    if (claim && claim->outcome) {
        if (claim->stuck && machine_.kill_leftovers(*claim)) claim->stuck.reset();
        publish(attempt, *claim, now);
        return;
    }
    if (claim || attempt.report.ready) {
        if (claim) attempt.report = *claim;
        if (machine_.kill_leftovers(attempt.report)) {
            end(attempt, Cause::lost, "its supervisor was killed, or its node restarted", now);
            return;
        }
        attempt.report.node_fault = formatted("processes of job {} will not die", id.job);
        end(attempt, Cause::unaccounted, "its supervisor was killed", now);
        return;
    }

    if (attempt.has_lost_claim) {
        end(attempt, Cause::unaccounted, "its record was removed from its node's spool", now);
    } else if (attempt.just_launched) {
        decline(attempt, "a supervisor ended before it had written its claim; is the disk full?",
                now);
    } else {
        end(attempt, Cause::declined, {}, now);
    }
}

void Agent::checked(const NodeCheck& check, const std::string& problem) {
    checks_.checked(check, problem);
    refresh_hardware();
}

void Agent::health_checked(std::string problem) {
    health_problem_ = std::move(problem);
    refresh_hardware();
}

void Agent::tick(Instant now) {
    sample_gpus(now);
    ask_gpus_if_due();

    repeat_doubts(now);
    for (const NodeCheck& check : checks_.tick()) machine_.start_check(check);
    if (hardware_.answers != checks_.answers()) refresh_hardware();
}

// The controller judges a doubt when it hears of it, so it must hear until it has decided.
void Agent::repeat_doubts(Instant now) {
    for (auto& [id, attempt] : attempts_) {
        std::optional<LaunchFault>& fault = attempt.report.launch_fault;
        if (!attempt.report.outcome || !fault || fault->is_certain) continue;
        ++fault->seconds_in_doubt;
        attempt.report.sent = now;
        machine_.send_to_controller(attempt.report);
    }
}

void Agent::decline(TrackedAttempt& attempt, std::string problem, Instant now) {
    attempt.report.launch_fault = {.check = attempt.launch_check, .problem = problem};
    end(attempt, Cause::declined, std::move(problem), now);
}

void Agent::end(TrackedAttempt& attempt, Cause cause, std::string detail, Instant now) {
    Report report = attempt.report;
    report.outcome = {.cause = cause, .detail = std::move(detail), .at = now};
    publish(attempt, report, now);
}

// A job's end waits for a new reading of its GPUs. The old one would show them as occupied, and the
// controller must hear of a fault that killed the job before it judges that end.
void Agent::publish(TrackedAttempt& attempt, const Report& report, Instant now) {
    if (!report.outcome || report.gpus.empty()) {
        send_report(attempt, report, now);
        return;
    }
    attempt.waiting_end = report;
    wait_for_gpus(attempt, now);
}

void Agent::send_report(TrackedAttempt& attempt, const Report& report, Instant now) {
    const bool may_be_stuck = attempt.report.stuck || report.stuck;
    attempt.report = report;
    attempt.report.sent = now;
    attempt.report.activity = attempt.window.activity(idle_, now);
    attempt.hang_watch.judge(hang_window_, now, attempt.report.activity);
    attempt.just_launched = false;

    // The controller must hear that the node is out of service before it has the job back.
    const bool is_nodes_fault = report.launch_fault && report.launch_fault->is_certain;
    if (is_nodes_fault) checks_.add_fault(*report.launch_fault);
    if (is_nodes_fault || may_be_stuck) refresh_hardware();
    machine_.send_to_controller(attempt.report);
}

Hardware Agent::read_hardware() {
    Hardware present = machine_.hardware();
    present.problem = health_problem_.empty() ? checks_.problem() : health_problem_;
    present.runs_checks = true;
    present.answers = checks_.answers();
    for (const auto& [id, attempt] : attempts_) {
        if (attempt.report.stuck) take_out_of_service(*attempt.report.stuck, id.job, present);
    }
    add_shared_card_faults(present);
    if (was_limit_refused_ && present.share_enforcement == ShareEnforcement::by_driver)
        present.share_enforcement = ShareEnforcement::by_ending_jobs;
    return present;
}

void Agent::refresh_hardware() {
    Hardware present = read_hardware();
    if (present == hardware_) return;
    hardware_ = std::move(present);
    machine_.send_to_controller(hardware_);
}

}  // namespace berth::node
