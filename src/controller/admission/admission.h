// Decides whether a request may join the queue at all.
#pragma once

#include <vector>

#include "model/job.h"
#include "model/site.h"

namespace berth::admission {

// Chooses the queue, fills in the site's defaults, and applies its rules. Refuses a request that
// could never run or that a rule refuses, and leaves in it the findings so far.
void admit(Submission& submission, const Site& site, const std::vector<Node>& nodes,
           const People& identities);

// A foreign site whose file lists no queues is taken to have those that the request names.
void open_to(const JobSpec& spec, Site& site);

// The part of admit() that needs no nodes, for a job that has them already.
void admit_labels(JobSpec& spec, Findings& findings);

// What the request would get on idle nodes. Refuses one that they could not hold, saying what is
// short.
Allocation require_fit(const Resources& resources, const Queue& queue,
                       const std::vector<Node>& nodes);

}  // namespace berth::admission
