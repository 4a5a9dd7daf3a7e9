// Runs a node's agent: the real Machine behind agent/agent.h.
#pragma once

#include <map>
#include <string>

#include "agent/agent.h"
#include "base/layout.h"
#include "daemon/loop.h"
#include "host/probe.h"
#include "supervisor/spool.h"

namespace berth {

class AgentServer final : public Machine {
public:
    AgentServer(Home home, const std::string& node, Probe& probe, Loop& loop);

    Hardware hardware() override { return probe_.hardware(); }
    void send_to_controller(const NodeMessage& message) override;
    void start_supervisor(const Launch& launch) override;
    void send_to_supervisor(AttemptId attempt, const Order& order) override;
    void kill_leftovers(AttemptId attempt) override;
    void discard(AttemptId attempt) override;

private:
    void connect_to_controller();
    void attach(AttemptId attempt, Fd socket);
    void look_for_supervisor(AttemptId attempt);
    void tick();

    Home home_;
    Probe& probe_;
    Loop& loop_;
    Spool spool_;
    std::string supervisor_program_ = Installation().supervisor();
    Agent agent_;
    LinkPtr controller_;
    std::map<AttemptId, LinkPtr> supervisors_;
};

}  // namespace berth
