// Runs a node's agent: it is the agent's Machine, made of the spool, the supervisors and the
// uplink.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/agent.h"
#include "base/layout.h"
#include "daemon/loop.h"
#include "daemon/node/command_relay.h"
#include "daemon/node/health.h"
#include "daemon/node/porch.h"
#include "daemon/node/uplink.h"
#include "host/probe.h"
#include "supervisor/spool.h"

namespace berth {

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
    Porch porch_;
    std::optional<CommandRelay> relay_;
    std::map<AttemptId, LinkPtr> supervisors_;
};

}  // namespace berth
