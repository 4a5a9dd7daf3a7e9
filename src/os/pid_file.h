// A pid file whose lock, not its content, says that a process is running. The kernel drops the
// lock however the process ends, so a recycled pid is never mistaken for it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/fd.h"

namespace berth {

// Holds the lock for as long as the descriptor is open. Empty if another process holds it.
Fd claim_pid_file(const std::string& path);
// Locks the file unless another process has, and returns whether it did. `path` is for messages.
bool try_lock_whole(const Fd& file, const std::string& path);
// Waits for the lock, and holds it for as long as the descriptor is open.
Fd lock_file(const std::string& path);
std::optional<pid_t> holder_of(const std::string& path);

}  // namespace berth
