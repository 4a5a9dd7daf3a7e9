// One scheduling pass: backfill in order of priority. docs/internals/scheduler.md has an example.
//
//   1. Keep the firm bookings of the last pass. Each of those jobs starts, or books again no later
//      than before. Only a job that a hardware fault has sent back to the queue is served sooner.
//   2. Line the candidates up. Only those that may fit, and the first of each scope that cannot, go
//      on a heap by priority. So a pass reads the whole backlog once, but never sorts it.
//   3. Give each candidate its turn. It starts if it fits beside the running jobs and the bookings,
//      or if preempting lesser jobs makes room. Otherwise, if it is the first to wait in its scope,
//      it books the earliest start that the scope's nodes have.
//
// A booking is a hold in the calendar like any other, so a later job is backfilled exactly when it
// would not delay a booking. A booking also claims its scope's nodes: no later job books on any of
// them, and no guest starts there. A job that waits for licences books, but claims no node.
#pragma once

#include <span>

#include "controller/scheduler/plan.h"

namespace berth::scheduler {

// Firm bookings are kept whether or not their jobs are offered. Afterwards the calendar differs
// only by the evictions.
Plan make_plan(std::span<const Candidate> offered, Backlog& backlog, Calendar& calendar,
               Situation situation, int most_starts);

}  // namespace berth::scheduler
