// Turns the licences and other resources that a request names into counts of what the site
// declares.
#pragma once

#include "model/finding.h"
#include "model/job_spec.h"
#include "model/site.h"

namespace berth::admission {

// A name that the site lacks is refused if the site declares others of its kind, since it is then
// likely a mistake. Otherwise the script was written for another site, and runs with a finding.
// Also refuses more licences than there are. require_fit() judges the nodes' resources.
void settle_countable(JobSpec& spec, const Site& site, Findings& findings);

// The refusal for a node's resource with this name.
Code refusal_about(std::string_view name);

}  // namespace berth::admission
