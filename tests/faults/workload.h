// The users and the operator. Like the real commands, each sends its request until it has an
// answer.
#pragma once

#include <list>
#include <set>
#include <vector>

#include "controllers.h"

namespace berth::faults {

struct Command {
    Request request;
    uid_t user = 0;
    LinkPtr link;
    Millis sent{0};
    bool is_answered = false;
    JobId acknowledged = 0;  // the job that the answer said was queued, cancelled or changed
};

class Workload {
public:
    Workload(Simulation& simulation, Controllers& controllers)
        : simulation_(simulation),
          controllers_(controllers),
          clock_(simulation),
          process_(clock_) {}

    void give_any_command();
    // What an operator would do once the trouble is over: release every job and resume every node.
    void tidy_up();
    // Sends each unanswered request that has no connection.
    void retry();
    void add_steps(Steps& steps);

    bool is_answered() const;
    const std::list<Command>& commands() const { return commands_; }
    // Whether anyone has asked for the job to run again, with or without an answer.
    bool was_asked_to_requeue(JobId job) const { return requeued_.contains(job); }

private:
    Dependency any_dependency();
    IndexSet any_task();
    void submit();
    void change(JobId job);
    void act(Verb verb, JobId job);
    void operate();
    void send(Command& command);
    void hear(Command& command, const Reply& reply);

    Simulation& simulation_;
    Controllers& controllers_;
    MachineClock clock_;
    Process process_;
    std::list<Command> commands_;
    std::vector<JobId> queued_;
    std::set<JobId> changed_;
    std::set<JobId> requeued_;
    int submissions_ = 0;
};

}  // namespace berth::faults
