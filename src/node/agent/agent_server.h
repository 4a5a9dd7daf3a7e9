// Runs a node's agent: it is the agent's Machine, made of the spool, the supervisors and the
// uplink.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/layout/layout.h"
#include "node/agent/agent.h"
#include "node/agent/command_relay.h"
#include "node/agent/health.h"
#include "node/agent/tunnel_listener.h"
#include "node/agent/uplink.h"
#include "node/hardware/probe.h"
#include "node/supervisor/spool.h"
#include "protocol/loop/loop.h"

namespace berth::node {

class AgentServer final : public Machine {
public:
    AgentServer(Home home, const std::string& node, Loop& loop);

    Hardware hardware() override { return probe_.hardware(); }
    std::optional<GpuSample> sample(const std::string& gpu) override;
    void send_to_controller(const NodeMessage& message) override { uplink_.send(message); }
    void start_supervisor(const Launch& launch) override;
    void send_to_supervisor(AttemptId attempt, const Order& order) override;
    bool kill_leftovers(const Report& last_known) override;
    void discard(AttemptId attempt) override;

private:
    void on_order(const Order& order);
    void attach(AttemptId attempt, Fd socket);
    void look_for_supervisor(AttemptId attempt);
    void tick();

    Home home_;
    Loop& loop_;
    Probe probe_;
    Spool spool_;
    std::string supervisor_program_ = Installation().supervisor();
    Agent agent_;
    Uplink uplink_;
    HealthCheck health_;
    TunnelListener tunnel_listener_;
    std::optional<CommandRelay> relay_;
    std::map<AttemptId, LinkPtr> supervisors_;
};

}  // namespace berth::node
