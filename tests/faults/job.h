// A supervisor's process: the real Supervisor, over a pretend job.
#pragma once

#include <deque>
#include <optional>

#include "node/supervisor/supervisor.h"
#include "process.h"
#include "witness.h"

namespace berth::faults {

// What is wrong with a node, by where a launch meets it.
enum class Sickness : std::uint8_t {
    none,
    no_supervisor,
    no_name_service,
    no_workspace,
    no_homes,
    no_process_for_script,
    script_cannot_enter,
};

class SimulatedJob final : public node::JobHost {
public:
    SimulatedJob(Simulation& simulation, Witness& witness, const Clock& clock,
                 const node::Spool& spool, const Sickness& sickness, Launch launch);
    // The supervisor has exited or been killed. The job's processes live on, unless a watchdog ends
    // them.
    ~SimulatedJob() override;

    // Returns the agent's end.
    Socket::Ptr connect();
    bool has_exited() const { return phase_ == Phase::exited; }
    bool has_claimed() const { return supervisor_ != nullptr; }
    void add_steps(Steps& steps);
    // A supervisor keeps its times promptly, however late everything else runs.
    void wake();
    // Sends the supervisor SIGTERM.
    void terminate();

    void send_to_agent(const Report& report) override;
    std::optional<LaunchFault> check_owner() override;
    std::optional<LaunchFault> check_paths() override;
    std::optional<LaunchFault> check_node() override { return std::nullopt; }
    void create_workspace(std::optional<Traces>& traces) override;
    bool limit_gpu_memory(const Counts& /*limits*/) override { return true; }
    void start_watchdog(const Traces& /*traces*/) override { has_watchdog_ = true; }
    void adopt_orphans() override;
    void start_job() override;
    std::string run_hook(std::string_view kind, const std::string& program) override;

    bool has_processes() override { return witness_.is_running(node(), attempt()); }
    bool ran_out_of_memory() override { return false; }
    void signal(int number, SignalTarget target) override;
    void ask_to_end(int number) override;
    void kill(bool spare_helpers) override;
    bool signal_handlers(int /*number*/) override { return false; }
    bool has_handler_for(int /*number*/) override { return false; }
    void suspend(bool /*suspended*/) override {}
    void measure(Usage& /*usage*/) override {}
    node::ProcessTotals count_processes() override { return {}; }
    void start_stage_out(const Outcome& /*outcome*/, const Logs& /*logs*/) override {}
    Usage total_usage(const Usage& sampled) override { return sampled; }

    void warn_steps(int /*signal*/) override {}
    void close_step_socket(steps::JobEnding /*ending*/) override {}
    void write_to_log(const LogFile& /*log*/, const std::string& /*text*/) override {}
    void write_to_terminals(const std::string& /*line*/) override {}
    void write_summary(const JobView& /*ended*/, const LogFile& /*log*/) override {}
    void remove_workspace(const Traces& /*traces*/) override {}
    void remove_cgroups() override {}

private:
    enum class Phase : std::uint8_t { spawned, claimed, prepared, running, exited };

    const std::string& node() const { return launch_.node_allocation().node; }
    AttemptId attempt() const { return attempt_of(launch_.view.job); }
    void run(const std::function<void(node::Supervisor&)>& event);
    void advance();
    void accept_agent();
    void end_processes(ExitStatus status);
    void check_time_limit();

    Simulation& simulation_;
    Witness& witness_;
    const Clock& clock_;
    const node::Spool& spool_;
    const Sickness& sickness_;
    Launch launch_;
    Process process_;
    std::unique_ptr<node::Supervisor> supervisor_;
    Phase phase_ = Phase::spawned;

    std::deque<Socket::Ptr> waiting_agents_;
    LinkPtr agent_;
    bool has_watchdog_ = false;
    std::optional<Report> unread_script_report_;
    std::optional<ExitStatus>
        unreaped_;  // the script has ended, and the supervisor has yet to learn it
    Millis started_{0};
    Millis run_time_ = Millis::max();
    Seconds longest_limit_{0};
};

}  // namespace berth::faults
