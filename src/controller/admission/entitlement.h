// Where a job may run, and what it may draw on.
#pragma once

#include "model/job.h"
#include "model/site.h"

namespace berth::admission {

// A job's options are numbered from 0 for the queues that it named. As a guest in the site's Nth
// queue, it has this one plus N.
constexpr int kFirstGuestOption = 1000;

Submission under_option(Submission submission, const Site& site, int option);

// Whether the queue would take the job as a guest if it asked.
bool may_be_guest(const Submission& submission, const Queue& host);
// Whether it is to be one: it has asked, or it would only be run again if it had to give way.
bool is_guest_of(const Submission& submission, const Queue& host);
bool accepts_other_architectures(const JobSpec& spec, const Queue& host);

bool may_use(const NodeReservation& reservation, const Submission& submission);
// The account and those above it, as far as they have budgets.
std::vector<const Account*> budgets_over(const Site& site, const std::string& account);
// In units an hour.
double billing_rate(const Site& site, const JobSpec& spec, const Allocation& allocation);

}  // namespace berth::admission
