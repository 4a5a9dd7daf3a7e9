// The berth-supervisor process: a job's real processes, folders and cgroups, and the loop that
// turns what happens to them into the Supervisor's events.
//
// A path of the user's is followed only by a child that has become the user. So root never follows
// a user's link, and a hung file system cannot hold up the time limit.
#pragma once

#include <sys/types.h>

#include "config/layout/layout.h"
#include "dialects/common/runtime.h"
#include "node/cgroups/job_cgroup.h"
#include "node/cgroups/peak_memory.h"
#include "node/supervisor/emulated_host.h"
#include "node/supervisor/head_port.h"
#include "node/supervisor/node_checks.h"
#include "node/supervisor/start.h"
#include "node/supervisor/supervisor.h"
#include "os/system_clock.h"
#include "protocol/wire/socket.h"

namespace berth::node {

class LocalJob final : public JobHost {
public:
    // What this process may do once the job is over.
    enum class Afterwards : std::uint8_t { exit, take_another_job };

    // Writes the claim. If that fails, nothing has run. Agents connect at `listener`.
    LocalJob(Launch launch, Home home, Fd listener, EmulatedHost& emulated_host);
    // Returns once the outcome is in the spool and the last process has gone.
    Afterwards run();

    // local_job_host.cpp
    void send_to_agent(const Report& report) override;

    std::optional<LaunchFault> check_owner() override;
    std::optional<LaunchFault> check_paths() override;
    std::optional<LaunchFault> check_node() override;

    void create_workspace(std::optional<Traces>& traces) override;
    bool limit_gpu_memory(const Counts& limits) override;
    void start_watchdog(const Traces& traces) override;
    void adopt_orphans() override;
    void start_job() override;
    std::string run_hook(std::string_view kind, const std::string& program) override;

    bool has_processes() override;
    bool ran_out_of_memory() override { return cgroup_.ran_out_of_memory(); }
    void signal(int number, SignalTarget target) override;
    bool signal_handlers(int number) override;
    bool has_handler_for(int number) override;
    void ask_to_end(int number) override;
    void kill(bool spare_helpers) override;
    void suspend(bool suspended) override;
    void measure(Usage& usage) override;
    ProcessTotals count_processes() override;
    Usage total_usage(const Usage& sampled) override;

    void warn_steps(int signal) override;
    void close_step_socket(steps::JobEnding ending) override;
    void write_to_log(const LogFile& log, const std::string& text) override;
    void write_to_terminals(const std::string& line) override;
    void write_summary(const JobView& ended, const LogFile& log) override;

    void start_stage_out(const Outcome& outcome, const Logs& logs) override;
    void remove_workspace(const Traces& traces) override;
    void remove_cgroups() override { cgroup_.remove(); }

private:
    const User& owner() const { return launch_.view.submission->owner; }
    CheckContext check_context() const;
    StartContext start_context() const;
    void tell_as_owner(Millis timeout, const std::function<void()>& write) const;
    void start_script();
    void start_step_server();

    // local_job.cpp
    void wait_for_events();
    void accept_agents();
    void accept_step_client();
    void read_agent();
    void read_script();
    void read_step_server();
    void reap();
    void on_child_exit(pid_t child, ExitStatus status);

    Launch launch_;
    Home home_;
    Fd listener_;
    EmulatedHost& emulated_host_;
    Spool spool_;
    AttemptId attempt_;
    Surroundings surroundings_;
    SystemClock clock_;
    Fd signals_;
    Supervisor supervisor_;  // after all else that can fail, since it writes the claim

    std::string own_tmp_folder_;
    JobCgroup cgroup_;
    PeakMemory peak_memory_;
    HeadPort head_port_;
    Fd watchdog_;
    Fd step_socket_;
    std::vector<Fd> removed_folders_;
    Channel agent_;
    Channel script_;
    Channel step_server_;
    pid_t step_server_pid_ = 0;
    pid_t stage_out_pid_ = 0;
    bool has_children_ = true;  // as of the last reap()
    bool is_shutting_down_ = false;
    // Of the children that reap() has collected. The kernel's own totals include earlier jobs.
    std::chrono::microseconds reaped_cpu_time_{0};
    std::int64_t largest_reaped_kib_ = 0;
};

}  // namespace berth::node
