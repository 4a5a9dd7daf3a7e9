// An agent's supervisors that have no job. node/supervisor/assignment.h says how they are reached.
//
// Once the node has had a job, it keeps one supervisor that has never run any, so that a launch
// need not wait for a program to load. A supervisor that has run a job serves only that job's owner
// again, since its memory may still hold the owner's script and variables.
#pragma once

#include <string>
#include <vector>

#include "node/supervisor/assignment.h"

namespace berth::node {

class SupervisorPool {
public:
    SupervisorPool(std::string program, std::string home);

    // Returns the supervisor that has the job now. Fails if none can be started.
    pid_t assign(const Assignment& assignment, uid_t owner);
    // Call it once a second. It ends the supervisors that have not been needed.
    void tick();

private:
    struct Waiting {
        IdleSupervisor supervisor;
        int ticks = 0;
    };

    IdleSupervisor start_supervisor() const;
    void collect_offers();
    std::optional<IdleSupervisor> take_idle(uid_t owner);

    std::string program_;
    std::string home_;
    Fd offers_;
    Fd supervisors_offers_;      // the other end, which each supervisor inherits
    std::vector<Waiting> used_;  // the latest offer is last
    std::optional<IdleSupervisor> unused_;
    bool wants_unused_ = false;
};

}  // namespace berth::node
