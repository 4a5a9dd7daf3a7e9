// What a scheduling pass decides.
#pragma once

#include <vector>

#include "controller/scheduler/backlog.h"
#include "controller/scheduler/situation.h"

namespace berth::scheduler {

struct StartDecision {
    Candidate candidate;
    Allocation allocation;
    bool is_overdue = false;  // the job has gone first for that reason
    // Of an early start: when the first booking begins that its limit overlaps.
    std::optional<Instant> due;
};

struct Eviction {
    JobId victim = 0;
    JobId for_job = 0;
};

struct Plan {
    std::vector<StartDecision> starts;
    std::vector<Booking> bookings;
    std::vector<Eviction> evictions;
    bool is_complete = true;  // another pass would change nothing
};

}  // namespace berth::scheduler
