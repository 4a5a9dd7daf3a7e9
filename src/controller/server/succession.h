// The leader's dealings with its standbys. It makes their hosts nodes, keeps the State's list of
// controllers up to date, and hands over: when an operator asks, or when it is cut off from every
// other host but still has the lock, which no standby could otherwise get.
#pragma once

#include <string>
#include <vector>

#include "controller/server/agent_links.h"
#include "controller/server/commit_loop.h"
#include "controller/standby/leadership.h"

namespace berth::controller {

class Succession {
public:
    Succession(Leadership& leadership, TaskLoop& loop, CommitLoop& commits, AgentLinks& agents);

    // The new State knows of no controllers.
    void on_rollback();
    // Refuses a controller that could not take over. Otherwise, unless it leads already, this
    // controller ends in a later event.
    void hand_over_soon(const std::string& successor);
    // If the host is a standby's, it is one no longer.
    void remove(const std::string& host);

private:
    void tick();
    void exchange_status();
    void enrol_hosts();
    void publish();
    void hand_over_if_cut_off();
    std::string next_ready_standby() const;
    void hand_over(const std::string& successor, const std::string& reason);

    Leadership& leadership_;
    TaskLoop& loop_;
    CommitLoop& commits_;
    AgentLinks& agents_;
    std::vector<KnownController> known_;
    // For hand_over_if_cut_off(), by the time since boot.
    Millis last_check_;
    Millis silence_counts_from_;
    std::string last_failure_;
};

}  // namespace berth::controller
