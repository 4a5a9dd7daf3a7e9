// Owns one attempt of one job: starts it, holds its time limit, ends every process that it
// started, and records the outcome. It needs no daemon for any of that.
#pragma once

#include <deque>
#include <optional>

#include "base/layout.h"
#include "dialect/runtime.h"
#include "supervisor/spool.h"
#include "wire/socket.h"

namespace berth {

class Supervisor {
public:
    // Writes the script and the claim. If this fails, nothing has run.
    Supervisor(Launch launch, Home home, Fd listener);

    // Returns once the outcome is in the spool.
    void run();

private:
    void start_script();
    void wait_for_events();
    void hear_script();
    void hear_agent();
    void keep_time();
    void reap();

    void stop(Cause cause, const std::vector<int>& signals);
    void escalate();
    void send_signal(int number, SignalTarget target) const;
    void write_notice() const;
    void finish();
    void publish();

    Launch launch_;
    Home home_;
    Fd listener_;
    Spool spool_;
    Report report_;
    Surroundings surroundings_;
    Claim claim_;
    Fd signals_;
    Channel agent_;
    Channel script_;

    Outcome outcome_;
    bool stopping_ = false;
    bool killing_ = false;
    bool script_ended_ = false;
    bool recorded_ = false;
    std::deque<int> next_signals_;
    std::optional<Deadline> limit_;
    std::optional<Deadline> warning_;
    std::optional<Deadline> next_step_;
};

}  // namespace berth
