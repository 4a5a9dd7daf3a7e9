// Where this process may make cgroups: below its own, in whichever version has each controller.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace berth::node {

struct CgroupBase {
    std::string folder;
    bool unified = false;  // version 2
};

// `controller` is "memory", "cpuset" or "devices". Fails, with the reason, if it cannot be used.
// $BERTH_CGROUP names another cgroup than our own, such as one that systemd has delegated.
CgroupBase cgroup_base(std::string_view controller);

// Moves this process below $BERTH_CGROUP, if that is set, and so out of the daemons' unit. Fails
// if that is the cgroup of systemd's unit for jobs, and the unit is not running or is stopping.
void leave_daemons_cgroup();
// Has systemd count the process as one of that unit's, so that it leaves the process in the job's
// cgroups. Does nothing where there is no such unit.
void move_to_jobs_unit(pid_t pid);
// Whether the cgroup that $BERTH_CGROUP names is there and has a process, as systemd sees it.
bool is_jobs_unit_running();

// Makes the cgroup if need be, but not its parent. Everyone may read it, so that a job can find its
// own limits.
void make_cgroup(const std::string& folder);

// False, with errno set, if the file is not there or will not take the value.
bool set_cgroup_file(const std::string& path, std::string_view value);

}  // namespace berth::node
