// Connects a node's Agent to the controller and to the supervisors of its jobs. It opens no socket
// or file and reads no clock by itself, so the fault simulator runs this very code.
#pragma once

#include <map>
#include <set>
#include <string>

#include "node/agent/agent.h"
#include "node/agent/node_host.h"
#include "node/agent/uplink.h"

namespace berth::node {

class AgentServer final : public Machine {
public:
    // Adopts the attempts that an earlier agent left in the spool.
    AgentServer(const std::string& node, NodeHost& host, TaskLoop& loop);

    Uplink& uplink() { return uplink_; }

    // `problem` is empty if the check passed.
    void health_checked(std::string problem) { agent_.health_checked(std::move(problem)); }
    void checked(const NodeCheck& check, const std::string& problem) {
        agent_.checked(check, problem);
    }
    void gpus_read();
    void log_read(const LogRead& answer) { uplink_.send(answer); }
    void reboot_failed(std::string problem) { uplink_.send(RebootFailure{std::move(problem)}); }

    Hardware hardware() override { return host_.hardware(); }
    GpuSource& gpus() override { return host_.gpus(); }
    void send_to_controller(const NodeMessage& message) override;
    void start_supervisor(const Launch& launch) override;
    void send_to_supervisor(AttemptId attempt, const Order& order) override;
    bool kill_leftovers(const Report& last_known) override;
    void discard(AttemptId attempt) override;
    LaunchRecord launch_record(AttemptId attempt) override {
        return host_.spool().read_launch_record(attempt);
    }
    void start_check(const NodeCheck& check) override { host_.start_check(check); }

private:
    Instant now() const { return loop_.clock().now(); }
    void on_order(const Order& order);
    void on_connected();
    void greet_if_ready();
    LinkHandlers handlers_for(AttemptId attempt);
    void look_for_supervisor(AttemptId attempt);
    void finish_discarding(AttemptId attempt);
    void repair_spool(bool every_attempt);
    void tick();

    NodeHost& host_;
    TaskLoop& loop_;
    Agent agent_;
    Uplink uplink_;
    std::map<AttemptId, LinkPtr> supervisors_;
    std::set<AttemptId> to_discard_;  // from the spool
    int ticks_ = 0;
    bool owes_greeting_ = false;
    std::optional<GpuRound> first_round_;  // until the GPUs have been read once
    bool has_read_gpus_ = false;
};

}  // namespace berth::node
