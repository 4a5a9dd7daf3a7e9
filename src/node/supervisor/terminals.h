// The pseudo-terminals that a job's processes are on, logins that were put into it included.
#pragma once

#include <optional>

#include "node/cgroups/job_cgroup.h"
#include "os/process_tree.h"

namespace berth::node {

// `own` are the processes below the supervisor.
Strings terminals_of(const std::vector<ProcessInfo>& own, const JobCgroup& cgroup);
// When any of the terminals last had input. The time may be too late, but is never too early.
std::optional<Instant> last_input_on(const Strings& terminals);

}  // namespace berth::node
