// What a supervisor needs of the operating system. LocalJob is the real one, and the fault
// simulator has another.
#pragma once

#include <optional>
#include <string>

#include "base/interface.h"
#include "protocol/messages/orders.h"
#include "protocol/messages/steps.h"

namespace berth::node {

// The job's own processes on this node, without berth's helpers.
struct ProcessTotals {
    int processes = 0;
    int threads = 0;
    Mib virtual_memory = 0;
};

class JobHost : public Interface {
public:
    virtual void send_to_agent(const Report& report) = 0;

    // Each of these three returns what the node lacks, and fails if it cannot even look.
    virtual std::optional<LaunchFault> check_owner() = 0;
    virtual std::optional<LaunchFault> check_paths() = 0;
    // Tests what the node itself gives to a launch: processes, room, cgroups and so on.
    virtual std::optional<LaunchFault> check_node() = 0;

    // Before the job. Each fails if it cannot do its part.
    // Makes the job's folders, step socket and cgroups, and notes each in `traces` as it is made.
    virtual void create_workspace(std::optional<Traces>& traces) = 0;
    // Returns whether the driver has taken the limits.
    virtual bool limit_gpu_memory(const Counts& limits) = 0;
    // Sees to it that the job is killed if the supervisor is.
    virtual void start_watchdog(const Traces& traces) = 0;
    virtual void adopt_orphans() = 0;
    // Starts the script, or in an interactive job the step server.
    virtual void start_job() = 0;
    // Runs the site's prolog or epilog. Returns what went wrong, or nothing. Fails if no process
    // can be made.
    virtual std::string run_hook(std::string_view kind, const std::string& program) = 0;

    // The job's processes.
    virtual bool has_processes() = 0;
    virtual bool ran_out_of_memory() = 0;
    virtual void signal(int number, SignalTarget target) = 0;
    // Signals the processes that have a handler for the signal. Returns whether there was any.
    virtual bool signal_handlers(int number) = 0;
    virtual bool has_handler_for(int number) = 0;
    virtual void ask_to_end(int number) = 0;
    virtual void kill(bool spare_helpers) = 0;
    virtual void suspend(bool suspended) = 0;
    // Brings `usage` up to date.
    virtual void measure(Usage& usage) = 0;
    virtual ProcessTotals count_processes() = 0;
    // The CPU time and peak memory of the whole run, given the last sample.
    virtual Usage total_usage(const Usage& sampled) = 0;

    // Telling the job's steps and its owner.
    virtual void warn_steps(int signal) = 0;
    virtual void close_step_socket(steps::JobEnding ending) = 0;
    virtual void write_to_log(const LogFile& log, const std::string& text) = 0;
    virtual void write_to_terminals(const std::string& line) = 0;
    // Ends the output with the scheduler's summary of the job.
    virtual void write_summary(const JobView& ended, const LogFile& log) = 0;

    // After the job.
    // Starts a process of the job that copies files out, runs the post-command and removes what
    // was staged. Fails if no process can be made.
    virtual void start_stage_out(const Outcome& outcome, const Logs& logs) = 0;
    virtual void remove_workspace(const Traces& traces) = 0;
    virtual void remove_cgroups() = 0;
};

}  // namespace berth::node
