// The site's own rules, over one request and over what is running.
#pragma once

#include "model/job.h"
#include "model/site.h"

namespace berth::admission {

// The groups of a user that are stored with their job: all the groups that the site names, and
// enough others for a reservation that is yet to be made.
People groups_to_keep(const Site& site, const People& identities);
// Narrows what a request leaves open, its time and its number of nodes, to what the rules allow.
void fit_to_rules(Submission& submission, const Site& site);
// Adds and returns a finding for each rule that the job sets off. The finding is an error if the
// rule refuses the job. The rules that hold the job are noted in `awaited`. `whole` is what the job
// would get on idle nodes.
Findings apply_rules(Submission& submission, const Site& site, const Allocation& whole);

// The rules that limit what runs at once, and that count this job.
std::vector<const Rule*> running_limits_for(const Site& site, const Submission& submission);

}  // namespace berth::admission
