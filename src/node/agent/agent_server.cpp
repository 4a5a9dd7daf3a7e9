#include "node/agent/agent_server.h"

#include "base/format.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

constexpr Millis kTick{1000};

}  // namespace

AgentServer::AgentServer(const std::string& node, NodeHost& host, TaskLoop& loop)
    : host_(host),
      loop_(loop),
      agent_(node, host.spool().identity(), *this),
      uplink_(node, host.controller(), loop,
              {.on_order = [this](const Order& order) { on_order(order); },
               .on_connected = [this] { agent_.controller_connected(now(), host_.address()); },
               .on_lost = [this] { host_.on_controller_lost(); }}) {
    for (const AttemptId attempt : host_.spool().attempts()) {
        agent_.adopt(attempt);
        look_for_supervisor(attempt);
    }
    loop_.after(kTick, [this] { tick(); });
}

void AgentServer::on_order(const Order& order) {
    if (const auto* configure = std::get_if<Configure>(&order)) {
        agent_.configure(configure->rules.idle);
        host_.configure(*configure);
        agent_.refresh_hardware();
    } else {
        agent_.ordered(order, now());
    }
}

void AgentServer::start_supervisor(const Launch& launch) {
    const AttemptId attempt = attempt_of(launch.view.job);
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
    const SupervisorContact contact = host_.connect_to_supervisor(attempt, handlers_for(attempt));
    if (contact.link) {
        supervisors_[attempt] = contact.link;
    } else if (contact.is_dead) {
        agent_.supervisor_gone(attempt, host_.spool().read_claim(attempt), now());
    } else {
        loop_.after(kTick, [attempt, this] { look_for_supervisor(attempt); });
    }
}

void AgentServer::send_to_supervisor(AttemptId attempt, const Order& order) {
    if (const auto found = supervisors_.find(attempt); found != supervisors_.end())
        found->second->send(encode(order));
}

bool AgentServer::kill_leftovers(const Report& last_known) {
    log_warning(formatted("job {} has lost its supervisor", last_known.attempt.job));
    // With no traces, the supervisor had started nothing.
    return !last_known.traces || host_.kill_leftovers(last_known.attempt, *last_known.traces);
}

void AgentServer::discard(AttemptId attempt) {
    if (const auto link = supervisors_.extract(attempt)) link.mapped()->close();
    host_.spool().discard(attempt);
}

void AgentServer::tick() {
    uplink_.tick();
    agent_.tick(now());
    loop_.after(kTick, [this] { tick(); });
}

}  // namespace berth::node
