// Decides whether a request may join the queue at all.
#pragma once

#include <vector>

#include "model/finding.h"
#include "model/job_spec.h"
#include "model/node.h"
#include "model/site.h"

namespace berth {

// A longer time limit counts as none.
constexpr std::chrono::hours kForEver{24 * 365 * 100};

// The request with its queue chosen and the site's defaults filled in. Refuses one that could
// never run, and adds a finding for each name that it sets aside.
JobSpec admit(JobSpec spec, const Site& site, const std::vector<Node>& nodes,
              const People& identities, Findings& findings);

// The part of admit() that needs no nodes, for a job that has them already.
void admit_labels(JobSpec& spec, Findings& findings);

// Refuses a request that the queue's nodes could not hold even when idle, saying what is short.
void require_fit(const Resources& resources, const Queue& queue, const std::vector<Node>& nodes);

}  // namespace berth
