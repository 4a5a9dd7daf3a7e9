// How much of a scope's work may go to overdue jobs out of their turn.
//
// A job that has waited past the site's `overdue` time goes first, whatever its priority. In a long
// backlog every job is overdue, and that alone would put an end to fair share. So each scope keeps
// its `overdue_lead`: the work, in hours of all its nodes, that overdue jobs have had out of turn.
// They go first only while that lead is short, and each ordinary start shortens it. In the long run
// they get a quarter of the work.
#pragma once

#include "controller/scheduler/plan.h"

namespace berth::scheduler {

bool may_overdue_go_first(const Scope& scope, const Scheduling& policy);
void count_overdue_lead(Backlog& backlog, const StartDecision& start, const Scheduling& policy);

}  // namespace berth::scheduler
