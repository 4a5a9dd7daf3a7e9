// The limit on one user's processes, which `ulimit -u` sets.
#pragma once

#include <sys/types.h>

#include <string>

namespace berth::node {

// A supervisor, its helpers, the script and the script's first commands.
constexpr int kProcessesPerJob = 6;

// Empty if this process's limit lets the user start so many more processes.
std::string why_no_room_for_processes(uid_t user, int wanted);

}  // namespace berth::node
