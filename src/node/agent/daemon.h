// An agent on a real machine: its hardware, its spool, its supervisors' processes and its sockets.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/layout/layout.h"
#include "node/agent/agent_server.h"
#include "node/agent/check_runner.h"
#include "node/agent/command_relay.h"
#include "node/agent/controller_dialer.h"
#include "node/agent/gpu_monitor.h"
#include "node/agent/health.h"
#include "node/agent/mount_history.h"
#include "node/agent/supervisor_pool.h"
#include "node/agent/tunnel_listener.h"
#include "node/hardware/probe.h"
#include "user_helpers/user_helpers.h"

namespace berth::node {

class AgentDaemon final : public NodeHost {
public:
    // Serves once the loop runs.
    AgentDaemon(Home home, const std::string& node, Loop& loop);

    ControllerRoute& controller() override { return dialer_; }
    void configure(const Configure& configure) override;
    void on_controller_lost() override;
    std::optional<Address> address() const override { return tunnel_listener_.address(); }

    Hardware hardware() override;
    GpuSource& gpus() override { return gpus_; }

    const Spool& spool() const override { return spool_; }
    LinkPtr start_supervisor(const Launch& launch, LinkHandlers handlers) override;
    SupervisorContact connect_to_supervisor(AttemptId attempt, LinkHandlers handlers) override;
    std::set<AttemptId> live_supervisors() const override;
    void terminate_supervisor(AttemptId attempt) override;
    bool kill_leftovers(AttemptId attempt, const Traces& traces) override;

    void start_check(const NodeCheck& check) override;
    void reboot() override;
    void read_log(const ReadLog& order) override;

private:
    void check_health();
    void require_room_for_processes();
    std::map<AttemptId, pid_t> supervisor_pids() const;

    Home home_;
    std::string node_;
    Loop& loop_;
    Probe probe_;
    GpuMonitor gpus_;
    int resumes_ = 0;
    bool has_unified_cgroups_ = false;  // for jobs
    Spool spool_;
    std::string supervisor_program_ = Installation().supervisor();
    SupervisorPool supervisors_{supervisor_program_, home_.root()};
    ControllerDialer dialer_;
    HealthCheck health_;
    NodeRules rules_;
    std::optional<Deadline> rebooting_until_;
    CheckRunner checks_;
    MountHistory mounts_;
    int recent_launches_ = 0;  // since the last tick of the health check
    UserHelpers user_helpers_{home_, loop_};
    TunnelListener tunnel_listener_;
    std::optional<CommandRelay> relay_;  // away from the controller's host
    AgentServer server_;                 // last, since it uses all the rest
};

}  // namespace berth::node
