// Where a job may run, and what it may draw on.
#pragma once

#include "model/job.h"
#include "model/site.h"

namespace berth::admission {

// An option is one of the queues in which a job may run. Those that the job named are numbered from
// 0. As a guest in the site's Nth queue, the job has option kFirstGuestOption + N.
constexpr int kFirstGuestOption = 1000;

// The submission as it would be if it ran under that option.
Submission under_option(Submission submission, const Site& site, int option);

// Whether the queue would take the job as a guest if it asked.
bool may_be_guest(const Submission& submission, const Queue& host);
// Whether the job is offered to the queue as a guest: either it has asked, or it may be requeued
// and so loses little by giving way.
bool is_guest_of(const Submission& submission, const Queue& host);
bool accepts_other_architectures(const JobSpec& spec, const Queue& host);

bool may_use(const NodeReservation& reservation, const Submission& submission);
// The account and its ancestors, leaving out those that have no budget.
std::vector<const Account*> budgets_over(const Site& site, const std::string& account);
// In units an hour.
double billing_rate(const Site& site, const JobSpec& spec, const Allocation& allocation);

bool admits_account(const Queue& queue, const std::string& account, const Site& site);

}  // namespace berth::admission
