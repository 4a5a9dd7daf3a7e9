// Finding a job's processes in /proc.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace berth {

struct ProcessInfo {
    pid_t pid = 0;
    pid_t parent = 0;
    std::string name;
    Millis cpu_time{0};  // with that of the children that it has waited for
    std::int64_t resident_bytes = 0;
    dev_t terminal = 0;
};

Millis cpu_time_of(const rusage& usage);

// Empty if the process has gone.
std::optional<ProcessInfo> process_info(pid_t pid);
// The live processes below `root`, parents first.
std::vector<ProcessInfo> descendants_of(pid_t root);
// The same, after stopping them all, so that none can fork a child that the list lacks.
std::vector<ProcessInfo> freeze_descendants_of(pid_t root);
// A number that changes when any of the processes writes to a file as its stdout or stderr. Only
// /proc is read, so a file system that hangs does no harm.
std::int64_t output_position(const std::vector<ProcessInfo>& processes);
// Marks this process and all that it starts, in a way that outlives setsid, exec and a new title.
void mark_own_process(std::string_view mark);
// The live processes that have the mark, and those below them.
std::vector<ProcessInfo> processes_marked(std::string_view mark);
// The process's real uid; empty if it has gone.
std::optional<uid_t> owner_of(pid_t pid);
bool has_handler(pid_t pid, int signal);
// Whether the process has gone, or has been sent SIGKILL and has yet to go.
bool is_doomed(pid_t pid);

}  // namespace berth
