// Which job holds each GPU and until when, and which jobs are planned to follow it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "controller/core/state.h"
#include "controller/scheduler/forecast.h"

namespace berth::controller {

// The tasks that a forecast has placed, in the order in which it placed them.
class PlannedTasks {
public:
    // Adds the next task that waits under the candidate's id in the backlog.
    void add(const State& state, const scheduler::PlacedTask& placed);
    // Drops the tasks that have started, or been held or cancelled. Returns the nodes that they
    // were planned on.
    std::set<std::string> drop_outdated(const State& state);
    std::int64_t tasks() const { return std::ssize(tasks_); }

    // With `only`, the other nodes are left out.
    std::vector<NodeTimeline> timelines(const State& state, const std::set<std::string>* only,
                                        Instant now) const;

private:
    struct Task {
        GpuBooking booking;
        Allocation allocation;
    };

    std::vector<Task> tasks_;
    std::map<JobId, int> counts_;  // by the id in the backlog
};

}  // namespace berth::controller
