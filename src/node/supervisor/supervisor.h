// Owns one attempt of one job on one node: fences it, starts it, holds its time limit, ends every
// process that it started, and records the outcome. It needs no daemon for any of that.
// On the job's other nodes it starts no script, and holds the share until it is told to stop. In an
// interactive job the desk takes the script's place; otherwise that starts when the door is first
// used.
#pragma once

#include <deque>
#include <optional>

#include "config/layout/layout.h"
#include "dialects/common/runtime.h"
#include "node/cgroups/job_cgroup.h"
#include "node/supervisor/head_port.h"
#include "node/supervisor/spool.h"
#include "os/clock.h"
#include "protocol/messages/orders.h"
#include "protocol/messages/steps.h"
#include "protocol/wire/socket.h"

namespace berth::node {

class Supervisor {
public:
    // Writes the claim. If this fails, nothing has run.
    Supervisor(Launch launch, Home home, Fd listener);
    // Returns once the outcome is in the spool and the last process has gone.
    void run();

private:
    // preparation.cpp
    // Returns false, with the outcome set, if the job cannot run here.
    bool prepare();
    void make_room();
    bool runs_script() const { return launch_.part == 0 && !launch_.view.spec().session; }
    void begin();
    void start_script();
    void start_step_server();
    void set_time_limit();
    void write_notice() const;
    void pass_on(const Notice& notice);
    void write_to_log(const std::string& notice) const;
    void write_report() const;
    void clear_away();

    void wait_for_events();
    void accept_agents();
    void hear_script();
    void hear_step_server();
    void accept_step_client();
    void close_step_socket(steps::JobEnding ending);
    void hear_agent();
    void adjust(const Adjust& wanted);
    void keep_time();
    void take_sample();
    bool has_news() const;
    void reap();

    void stop(Cause cause, const std::vector<int>& signals);
    void escalate();
    bool lease_has_run_out() const;
    void finish(bool stuck);
    void publish();

    Launch launch_;
    Home home_;
    Fd listener_;
    Spool spool_;
    Report report_;
    Surroundings surroundings_;
    Claim claim_;
    JobCgroup cgroup_;

    Fd watchdog_;
    Fd signals_;
    Channel agent_;
    Channel script_;
    Fd step_socket_;
    Channel step_server_;
    pid_t step_server_pid_ = 0;
    HeadPort head_port_;

    Outcome outcome_;
    bool prolog_passed_ = false;
    bool stopping_ = false;
    bool requeued_ = false;
    bool suspended_ = false;
    bool script_ended_ = false;
    bool recorded_ = false;
    int last_notice_ = 0;
    std::deque<int> next_signals_;
    std::optional<Stopwatch> running_for_;
    std::optional<Deadline> next_sample_;
    std::optional<Deadline> limit_;
    std::optional<Deadline> warning_;
    std::optional<Deadline> next_step_;
    std::optional<Deadline> killing_until_;
};

}  // namespace berth::node
