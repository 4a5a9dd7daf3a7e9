#include "node/agent/agent_server.h"

#include "base/format.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

constexpr Millis kTick{1000};
constexpr Millis kDiscardDelay{5};
constexpr int kTicksPerSpoolRepair = 5;

}  // namespace

AgentServer::AgentServer(const std::string& node, NodeHost& host, TaskLoop& loop)
    : host_(host),
      loop_(loop),
      agent_(node, host.spool().identity(), *this),
      uplink_(node, host.controller(), loop,
              {.on_order = [this](const Order& order) { on_order(order); },
               .on_connected = [this] { on_connected(); },
               .on_lost = [this] { host_.on_controller_lost(); }}) {
    std::set<AttemptId> attempts = host_.spool().attempts();
    for (const AttemptId attempt : attempts) agent_.adopt(attempt);
    for (const AttemptId attempt : host_.live_supervisors()) {
        host_.spool().repair(attempt);
        if (host_.spool().has_claim(attempt)) continue;
        log_warning(formatted("job {} is running, but its claim has been removed", attempt.job));
        agent_.adopt_unclaimed(attempt);
        attempts.insert(attempt);
    }

    for (const AttemptId attempt : attempts) look_for_supervisor(attempt);
    loop_.after(kTick, [this] { tick(); });
}

void AgentServer::on_order(const Order& order) {
    if (const auto* configure = std::get_if<Configure>(&order)) {
        agent_.configure(*configure);
        host_.configure(*configure);
        if (!configure->is_drained) host_.gpus().ask();
        agent_.refresh_hardware();
    } else if (const auto* reboot = std::get_if<Reboot>(&order)) {
        if (reboot->boot_id == loop_.clock().boot_id()) host_.reboot();
    } else if (const auto* reading = std::get_if<ReadLog>(&order)) {
        host_.read_log(*reading);
    } else {
        agent_.ordered(order, now());
    }
}

// A new agent reads its GPUs before it greets the controller, which would otherwise refuse jobs
// that want them. Heartbeats go on meanwhile, so a slow driver costs no job its lease.
void AgentServer::on_connected() {
    owes_greeting_ = true;
    if (!has_read_gpus_) first_round_ = host_.gpus().ask();
    greet_if_ready();
}

void AgentServer::greet_if_ready() {
    if (first_round_ && host_.gpus().has_read({}, *first_round_)) has_read_gpus_ = true;
    if (!owes_greeting_ || !has_read_gpus_) return;
    owes_greeting_ = false;
    agent_.controller_connected(now(), host_.address(), loop_.clock().boot_id());
}

void AgentServer::gpus_read() {
    agent_.gpus_read(now());
    greet_if_ready();
}

// The greeting will tell all that is dropped here.
void AgentServer::send_to_controller(const NodeMessage& message) {
    if (!owes_greeting_) uplink_.send(message);
}

void AgentServer::start_supervisor(const Launch& launch) {
    const AttemptId attempt = attempt_of(launch.view.job);
    // A controller with a new ledger gives out the same ids again.
    finish_discarding(attempt);
    repair_spool(false);
    LinkPtr link = host_.start_supervisor(launch, handlers_for(attempt));
    supervisors_[attempt] = std::move(link);
}

LinkHandlers AgentServer::handlers_for(AttemptId attempt) {
    return {.on_message =
                [this](const LinkPtr&, std::string_view message) {
                    agent_.supervisor_reported(decode<Report>(message), now());
                },
            .on_close = [this, attempt](const LinkPtr&,
                                        const Error&) { look_for_supervisor(attempt); }};
}

// A closed link proves nothing. Only a refused connection shows that the supervisor is dead, and
// only then is its claim final.
void AgentServer::look_for_supervisor(AttemptId attempt) {
    supervisors_.erase(attempt);
    repair_spool(false);
    host_.spool().repair(attempt);
    const SupervisorContact contact = host_.connect_to_supervisor(attempt, handlers_for(attempt));
    if (contact.link) {
        supervisors_[attempt] = contact.link;
    } else if (contact.is_dead) {
        if (agent_.has_final_report(attempt)) return;
        agent_.supervisor_gone(attempt, host_.spool().read_claim(attempt), now());
    } else {
        loop_.after(kTick, [attempt, this] { look_for_supervisor(attempt); });
    }
}

void AgentServer::send_to_supervisor(AttemptId attempt, const Order& order) {
    if (const auto found = supervisors_.find(attempt); found != supervisors_.end()) {
        found->second->send(encode(order));
    } else if (std::holds_alternative<Stop>(order) && !host_.spool().has_claim(attempt)) {
        // The supervisor's socket was removed with its claim, so no order can reach it.
        host_.terminate_supervisor(attempt);
    }
}

bool AgentServer::kill_leftovers(const Report& last_known) {
    log_warning(formatted("job {} has lost its supervisor", last_known.attempt.job));
    // With no traces, the supervisor had started nothing.
    return !last_known.traces || host_.kill_leftovers(last_known.attempt, *last_known.traces);
}

void AgentServer::discard(AttemptId attempt) {
    if (const auto link = supervisors_.extract(attempt)) link.mapped()->close();
    // Removing files can take a write to the disk, and the next job's launch is often just behind.
    to_discard_.insert(attempt);
    loop_.after(kDiscardDelay, [attempt, this] { finish_discarding(attempt); });
}

void AgentServer::finish_discarding(AttemptId attempt) {
    const bool is_due = to_discard_.erase(attempt) > 0;
    if (is_due) host_.spool().discard(attempt);
}

void AgentServer::repair_spool(bool every_attempt) {
    try {
        const bool was_removed = host_.spool().repair_folder();
        if (was_removed) log_warning("the spool was removed, and has been made again");
        if (!was_removed && !every_attempt) return;
    } catch (const Failure&) {
        return;  // the next launch then fails, and the node says why
    }
    for (const auto& [attempt, link] : supervisors_) host_.spool().repair(attempt);
}

void AgentServer::tick() {
    ++ticks_;
    repair_spool(ticks_ % kTicksPerSpoolRepair == 0);
    uplink_.tick();
    // On a drained node, the agent would let go of the driver before that had answered.
    if (has_read_gpus_ || !first_round_) agent_.tick(now());
    loop_.after(kTick, [this] { tick(); });
}

}  // namespace berth::node
