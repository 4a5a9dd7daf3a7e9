// Finding a job's processes in /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct ProcessInfo {
    pid_t pid = 0;
    pid_t parent = 0;
    std::string name;
};

// The live processes below `root`, parents first.
std::vector<ProcessInfo> descendants_of(pid_t root);
// The live processes that were started with `assignment` in their environment, and those below
// them.
std::vector<ProcessInfo> processes_marked(std::string_view assignment);
// Whether it is gone, or has been sent SIGKILL and merely has yet to go.
bool is_doomed(pid_t pid);

}  // namespace berth
