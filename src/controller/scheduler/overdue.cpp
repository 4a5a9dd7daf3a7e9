#include "controller/scheduler/overdue.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

// In multiples of the site's `overdue` time. One start counts for at most that time, so the lead
// passes the allowance by at most one.
constexpr double kLeadAllowance = 2;
constexpr double kLongestLead = kLeadAllowance + 1;
// Three hours of ordinary work earn one for overdue jobs.
constexpr double kEarnedByOrdinaryWork = 1.0 / 3;

}  // namespace

bool may_overdue_go_first(const Scope& scope, const Scheduling& policy) {
    return scope.overdue_lead < kLeadAllowance * in_hours(policy.overdue);
}

void count_overdue_lead(Backlog& backlog, const StartDecision& start, const Scheduling& policy) {
    const Candidate& candidate = start.candidate;
    const double work =
        double{candidate.size} * in_hours(std::min(candidate.limit, policy.overdue));
    const double change = start.is_overdue ? work : -kEarnedByOrdinaryWork * work;
    double& lead = backlog.scopes()[backlog.shape_of(candidate).scope].overdue_lead;
    lead = std::clamp(lead + change, 0.0, kLongestLead * in_hours(policy.overdue));
}

}  // namespace berth::scheduler
