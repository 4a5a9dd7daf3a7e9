// The site's own rules, over one request and over what is running.
#pragma once

#include "model/job.h"
#include "model/site.h"

namespace berth::admission {

// Those of someone's groups that are kept with their job: all that the site names, and enough
// others for a reservation that is yet to be made.
People groups_to_keep(const Site& site, const People& identities);
// Narrows what a request leaves open, its time and its number of nodes, to what the rules allow.
void fit_to_rules(Submission& submission, const Site& site);
// Adds and returns a finding for each rule that is set off, an error if it refuses. Notes those
// that hold the job. `whole` is what it would get on idle nodes.
Findings apply_rules(Submission& submission, const Site& site, const Allocation& whole);

// Those of the limits on what runs at once that count this job.
std::vector<const Rule*> running_limits_for(const Site& site, const Submission& submission);

}  // namespace berth::admission
