// A compute node: the real agent, its server and its uplink, and a supervisor for each job.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "../fixed_gpus.h"
#include "controllers.h"
#include "disk.h"
#include "job.h"
#include "node/agent/agent_server.h"

namespace berth::faults {

class NodeMachine final : public node::NodeHost {
public:
    NodeMachine(Simulation& simulation, Witness& witness, Controllers& controllers,
                std::string name);

    const std::string& name() const { return name_; }
    bool is_at_rest() const { return jobs_.empty() && spool_.attempts().empty(); }
    void add_steps(Steps& steps);
    // Call it whenever time has passed.
    void wake_supervisors();

    void start_agent();
    void kill_agent();
    void kill_a_supervisor();
    void reboot() override;
    void read_log(const ReadLog& /*order*/) override {}
    void step_clock() { clock_.step(); }
    void set_disk_full(bool is_full) { disk_.set_full(is_full); }
    void set_sickness(Sickness sickness);
    // Removes one attempt's files from the spool, or the whole spool.
    void damage_spool();
    // Nothing passes to or from the controller for so long, and neither end is told.
    void cut_off(Millis duration);
    void reset_connection();

    node::ControllerRoute& controller() override { return route_; }
    void configure(const Configure& /*configure*/) override {}
    void on_controller_lost() override {}
    std::optional<Address> address() const override { return std::nullopt; }
    Hardware hardware() override;
    node::GpuSource& gpus() override { return gpus_; }
    const node::Spool& spool() const override { return spool_; }
    LinkPtr start_supervisor(const Launch& launch, LinkHandlers handlers) override;
    node::SupervisorContact connect_to_supervisor(AttemptId attempt,
                                                  LinkHandlers handlers) override;
    std::set<AttemptId> live_supervisors() const override;
    void terminate_supervisor(AttemptId attempt) override;
    bool kill_leftovers(AttemptId attempt, const Traces& traces) override;
    void start_check(const NodeCheck& check) override;

private:
    class Route final : public node::ControllerRoute {
    public:
        explicit Route(NodeMachine& machine) : machine_(machine) {}

        bool is_remote() const override { return true; }
        Address joined_address() const override { return {.host = "n1"}; }
        const KnownControllers& known() const override { return known_; }
        void remember(const KnownControllers& controllers) override { known_ = controllers; }
        LinkPtr open(const node::Endpoint& endpoint, LinkHandlers handlers) override;
        void renew(const Credentials& /*credentials*/) override {}

    private:
        NodeMachine& machine_;
        KnownControllers known_;
    };

    void check_order(const Grant& grant, std::string_view message) const;
    void bury_supervisors();
    void answer_about_gpus(GpuRound round);

    Simulation& simulation_;
    Witness& witness_;
    Controllers& controllers_;
    std::string name_;
    MachineClock clock_;
    node::FixedGpus gpus_;
    SimulatedDisk disk_;
    node::Spool spool_;
    Sickness sickness_ = Sickness::none;
    Route route_{*this};
    std::vector<Socket::Ptr> uplinks_;
    Millis cut_off_until_{0};

    std::map<AttemptId, std::unique_ptr<SimulatedJob>> jobs_;  // those whose supervisors are alive
    std::unique_ptr<Process> agent_process_;
    std::unique_ptr<node::AgentServer> agent_;
};

}  // namespace berth::faults
