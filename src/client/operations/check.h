// Finds what would go wrong with a job, without submitting it. It needs no running cluster.
#pragma once

#include "client/operations/run_checks.h"
#include "dialects/common/draft.h"
#include "dialects/options/settings.h"
#include "model/finding.h"
#include "model/job.h"
#include "protocol/messages/replies.h"

namespace berth::operations {

// Applies the site's rules and the script checks. A fault of the script's is a finding, and any
// other failure is thrown.
CheckReport check_and_report(const SiteView& site, const Settings& options, const Script& script);
inline Findings check(const SiteView& site, const Settings& options, const Script& script) {
    return check_and_report(site, options, script).findings;
}

// The request as the controller would admit it, with each refusal added to `findings`. If no queue
// could be made out, the result's queue is none of the site's.
Submission admitted_despite_errors(Submission request, const SiteView& view, Findings& findings);

}  // namespace berth::operations
