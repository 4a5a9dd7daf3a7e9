// The steps that every submitting command shares.
#pragma once

#include <string>

#include "client/connection/cluster.h"
#include "dialects/common/dialect.h"
#include "dialects/options/parser.h"

namespace berth {

Origin current_origin();
std::string own_user_name();

// An empty path or "-" reads standard input.
Script read_script(const std::string& path);

// For berth's own commands, which take a script in any dialect, and options that override it.
Script script_for_berth(const CommandLine& line);
Draft draft_for_berth(const Settings& options, const Script& script, const LsfHabits& habits);
Draft draft_for_berth(const Settings& options, const Script& script, const Origin& origin);

// Refuses a job that a check has found certain to fail.
void refuse_if_fatal(Findings findings, const Script& script);

// Runs the checks first, and shows the findings on a terminal. A refusal points at the line at
// fault.
Receipt submit_draft(BerthCluster& cluster, Draft draft, const Script& script,
                     bool only_try = false);

}  // namespace berth
