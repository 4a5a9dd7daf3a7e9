// Where this process may make cgroups: below its own, in whichever version has each controller.
#pragma once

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

// Moves this process below $BERTH_CGROUP, if that is set, and so out of the daemons' unit.
void leave_daemons_cgroup();

// False, with errno set, if the file is not there or will not take the value.
bool set_cgroup_file(const std::string& path, std::string_view value);

}  // namespace berth::node
