// What --json prints. docs/commands.md lists the keys; programs rely on them, so only add.
#pragma once

#include <string>
#include <vector>

#include "apps/berth/job_table.h"
#include "dialects/common/draft.h"
#include "dialects/common/tree.h"
#include "protocol/messages/requests.h"

namespace berth::json {

std::string inspection(const Draft& draft);
std::string findings(const Findings& findings);
// The reverse; empty if the text is something else.
std::optional<Findings> findings_in(std::string_view text);
std::string sites(const std::vector<SiteJobs>& sites, Instant now);
std::string receipt(const Receipt& receipt);
std::string queue(const std::vector<JobView>& jobs, Instant now);
// Some of `total` jobs.
std::string page(const std::vector<JobView>& jobs, std::size_t total, std::int64_t tasks,
                 Instant now);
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
