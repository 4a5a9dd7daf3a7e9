// Decides whether a request may join the queue at all.
//
// admit() first checks what is the same in every queue: lengths, mail addresses, bounds and names.
// That includes what only the site can give a meaning to (countable.h and gpu_shares.h).
// Then, for each queue that the request names, it takes these steps:
//
//   1. checks that the user may use the queue, the account and the QOS     (admission.cpp)
//   2. fills in the queue's defaults                                       (defaults.h)
//   3. narrows what is left open to what the site's rules allow            (site_rules.h)
//   4. places the request on idle nodes, to prove that it could ever run   (shortage.cpp)
//   5. applies the rules and budgets to what the job would get there       (site_rules.h)
//
// The first queue that passes becomes the job's own, and the others that pass become its
// alternatives. Nothing here depends on what is running.
#pragma once

#include <vector>

#include "model/job.h"
#include "model/site.h"

namespace berth::admission {

// Chooses the queue, fills in the site's defaults, and applies the site's rules. Refuses a request
// that could never run or that a rule refuses, and leaves the findings so far in `submission`.
void admit(Submission& submission, const Site& site, const std::vector<Node>& nodes,
           const People& identities);

// Leaves to another scheduler what only it knows: whether a queue is open now, and the user's
// default account and QOS. A file that lists no queues is taken to have those that the job names.
void open_to(const JobSpec& spec, Site& site);

// The part of admit() that needs no nodes, for a job that is running already.
void admit_labels(JobSpec& spec, Findings& findings);

// What the request would get on idle nodes. Refuses a request that they could not hold, and says
// what is short. The fix mentions overriding a script only if the job `has_script`. `sized_counts`
// is the site's, for the message.
Allocation require_fit(const Resources& resources, const Queue& queue,
                       const std::vector<Node>& nodes, bool has_script = true,
                       const Strings& sized_counts = {});

// Refuses a queue that takes no new jobs. admit() calls it for a submission that has no id yet.
void require_open(const Queue& queue);

}  // namespace berth::admission
