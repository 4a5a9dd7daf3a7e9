// The terminal's side of a submission, which every submitting command shares.
#pragma once

#include <string>

#include "client/connection/cluster.h"
#include "client/operations/observer.h"
#include "dialects/common/draft.h"
#include "dialects/options/parser.h"

namespace berth::cli {

// An empty path or "-" reads standard input.
Script read_script(const std::string& path);
// For berth's own commands: SCRIPT [ARGUMENT...], or -- COMMAND [ARGUMENT...].
Script script_for_berth(const CommandLine& line);

// Shows on stderr what an operation reports about `script`.
operations::Observer stderr_observer(const Script& script);
// operations::submit(), with the findings shown on a terminal.
Receipt submit_draft(BerthCluster& cluster, const Draft& draft, const Script& script);
// The new job's id, or with --json its receipt, and how to follow it.
void print_receipt(const Receipt& receipt, const Cluster& cluster, const Settings& options);

}  // namespace berth::cli
