// What --json prints. docs/commands.md lists the keys; programs rely on them, so only add.
#pragma once

#include <string>
#include <vector>

#include "dialect/draft.h"
#include "dialect/tree.h"
#include "model/requests.h"

namespace berth::json {

std::string inspection(const Draft& draft);
std::string findings(const Findings& findings);
std::string receipt(const Receipt& receipt);
std::string queue(const std::vector<JobView>& jobs, Instant now);
// One job, or the tasks of one array.
std::string job(const std::vector<JobView>& tasks, Instant now);
std::string results(const std::vector<ActResult>& results);
// `cluster` is null if it is not running.
std::string cluster(const ClusterView* cluster, const std::string& home);
std::string variables(const Environment& variables);
// A scheduler's own JSON.
std::string tree(const Tree& tree);
std::string error(const Error& error);

}  // namespace berth::json
