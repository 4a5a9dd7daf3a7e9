// Runs the script checks with a deadline, since any file that they look at may be on a file system
// that hangs.
#pragma once

#include <string>

#include "client/checks/check.h"

namespace berth::operations {

// If the checks do not end in time, returns what they had found, and a finding that says where they
// stopped.
Findings run_checks(const checks::Checker& checker, const Preview& preview,
                    const std::string& user);

struct CheckReport {
    Findings findings;
    Findings unchecked;  // what the checks could not see
};

// The same for `berth check`, where a syntax error is an error. A submission only warns of one,
// since bash still runs the lines above it.
CheckReport run_checks_for_report(const checks::Checker& checker, const Preview& preview,
                                  const std::string& user);

}  // namespace berth::operations
