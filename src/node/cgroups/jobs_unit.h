// berth-jobs.service, the systemd unit whose cgroup holds every supervisor and job of a host.
#pragma once

#include <sys/types.h>

#include <string>

namespace berth::node {

constexpr const char* kJobsUnitCgroup = "/system.slice/berth-jobs.service";

// Whether $BERTH_CGROUP names that unit's cgroup, as it does in an agent that systemd started.
bool uses_jobs_unit();
bool is_in_jobs_unit(pid_t pid);

// Has jobs refused for this reason, until systemd has stopped the unit.
void close_jobs_unit(const std::string& reason);
// Empty unless close_jobs_unit() has been called.
std::string why_jobs_unit_is_closed();

}  // namespace berth::node
