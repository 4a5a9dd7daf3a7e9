// The steps that every submitting command shares.
#pragma once

#include <string>

#include "dialect/dialect.h"
#include "engine/cluster.h"

namespace berth {

Origin current_origin();
std::string own_user_name();

// An empty path or "-" reads standard input.
Script read_script(const std::string& path);

// Shows the findings on a terminal. A refusal points at the line that asked for too much.
Receipt submit_draft(Cluster& cluster, const Draft& draft, const Script& script);

}  // namespace berth
