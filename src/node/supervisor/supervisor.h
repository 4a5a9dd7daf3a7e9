// Owns one attempt of one job on one node, from its claim to its outcome. It needs no daemon for
// that.
//
//   constructor   syncs the claim. Without a claim the job never ran; with one it never runs again
//   prepare()     makes the job's folders and cgroups, runs the prolog, and checks that the node
//                 has what the job needs
//   start()       starts the script
//   ...           events: orders, the script's exit, and time
//   stop()        for a cancellation, a time limit or a shutdown: each of the job's signals in
//                 turn, a grace apart, and then SIGKILL
//   stage_out()   once the last process has gone, for a job that has files to copy or a
//                 post-command: one more process of the job does that
//   finish()      once the last process has gone: writes the outcome into the claim, runs the
//                 epilog, and tells the agent
//
// On a job's other nodes it starts no script, and holds the allocation until it is told to stop. In
// an interactive job, the step server takes the script's place.
//
// With a lease, the job is killed one lease after the last heartbeat that came back from the
// controller. The controller waits longer than that before it runs the job elsewhere.
//
// This is a state machine. The operating system is behind JobHost, Spool and Clock, so the fault
// simulator runs this very code. local_job.h has the process that drives it.
#pragma once

#include <deque>
#include <optional>
#include <set>

#include "base/clock.h"
#include "node/supervisor/job_host.h"
#include "node/supervisor/spool.h"

namespace berth::node {

// Whether this node runs the job's script, as against holding an allocation or a session.
inline bool runs_script(const Launch& launch) {
    return launch.part == 0 && !launch.view.spec().session;
}

class Supervisor {
public:
    // Writes the claim. If that fails, nothing has run. A new time limit is written into `launch`.
    Supervisor(Launch& launch, const Spool& spool, JobHost& host, const Clock& clock);

    void prepare();
    bool has_run_prolog() const {
        return has_passed_prolog_ && !launch_.rules.hooks.prolog.empty();
    }
    // Starts the job, unless prepare() failed or the job has been stopped meanwhile.
    void start();

    void on_agent_connected();
    void on_order(const Order& order);
    // The script's process says where its logs are, or why it cannot start. A step server that
    // stands for the script says so too, if the node is to blame.
    void on_script_report(const Report& report);
    void on_script_exit(ExitStatus status);
    // The step server says that the interactive session is over.
    void on_session_end(const Outcome& outcome);
    void on_stage_out_exit(ExitStatus status);
    // The step server says that a step has begun or has ended.
    void on_step(StepRecord step);
    void on_shutdown();
    // Call it whenever a process of the job may have ended.
    void check_processes();
    // Call it by the end of time_to_sleep() at the latest.
    void check_time();
    Millis time_to_sleep() const;

    // The outcome is known, and no process is left.
    bool has_finished() const { return report_.outcome && !report_.stuck; }
    // The outcome is in the spool too, so the supervisor may exit after sync().
    bool is_done() const { return is_recorded_ && !report_.stuck; }
    void sync() const { claim_.sync(); }

private:
    using Alarm = std::optional<SteadyTime>;

    static constexpr Millis kFirstSample{500};

    const JobSpec& spec() const { return launch_.view.spec(); }
    bool is_due(const Alarm& alarm) const { return alarm && *alarm <= clock_.steady(); }
    Millis running_time() const;
    bool has_news() const;
    bool write_claim();
    void publish();

    std::optional<LaunchFault> run_preparations();
    // Ends the attempt before the job has run, for a reason that is or may be the node's.
    void give_back(const LaunchFault& fault);
    void look_for_nodes_fault();

    void begin();
    void adjust(const Adjust& wanted);
    void pass_on(const Notice& notice);
    void write_to_log(const std::string& text);
    void write_ending_notice();

    // supervisor_time_limit.cpp
    void set_time_limit();
    void send_warning();
    bool has_script_died_of_warning() const;

    // supervisor_limits.cpp
    void limit_gpu_memory();
    void take_sample();
    void enforce_limits();
    void end_for_gpu_memory(const std::string& excess);
    void note_silent_limits(const Usage& total);

    // supervisor_steps.cpp
    void on_steps_stored(std::int64_t revision);

    void renew_lease(const Heartbeat& heartbeat);
    bool has_lease_run_out() const;
    void end_for_lease();

    void stop(Cause cause, const std::vector<int>& signals);
    void escalate();
    bool needs_stage_out() const;
    void stage_out();
    void end_stage_out();
    void finish(bool is_stuck);
    void record_outcome(bool is_stuck);
    void clean_up();

    Launch& launch_;
    const Spool& spool_;
    JobHost& host_;
    const Clock& clock_;
    Millis began_ = clock_.since_boot();
    Report report_;
    Claim claim_;

    bool has_handled_notice_ = false;  // some process had a handler for its signal
    Outcome outcome_;                  // as far as it is known; it goes into the report at the end
    bool has_passed_prolog_ = false;
    bool is_stopping_ = false;
    bool is_requeued_ = false;
    bool is_suspended_ = false;
    bool has_script_ended_ = false;
    bool has_script_just_ended_ = false;
    bool has_begun_stage_out_ = false;
    bool is_recorded_ = false;
    int last_notice_ = 0;
    std::int64_t steps_revision_ = 0;
    std::deque<int> next_signals_;
    std::set<int> requested_signals_;  // those sent to the job on request

    std::optional<SteadyTime> started_;
    Alarm next_sample_;
    Alarm warning_;
    Alarm limit_;
    Alarm stage_out_limit_;
    Alarm next_step_;      // the next signal, or the next try at writing the outcome
    Alarm killing_until_;  // set from the first SIGKILL on
};

}  // namespace berth::node
