// One scheduling pass. Jobs are offered in order of priority, and each starts if it has room that
// no earlier one has booked. The first that must wait for some nodes books the earliest start that
// they have, and claims them: no later job books there, and no guest starts.
#pragma once

#include "controller/scheduler/situation.h"

namespace berth::scheduler {

struct StartDecision {
    Candidate candidate;
    Allocation allocation;
    bool is_overdue = false;  // and has gone first for that reason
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

// Firm promises are kept whether or not their jobs are offered. Afterwards the calendar differs
// only by the evictions.
Plan make_plan(std::span<const Candidate> offered, Backlog& backlog, Calendar& calendar,
               Situation situation, int most_starts);

}  // namespace berth::scheduler
