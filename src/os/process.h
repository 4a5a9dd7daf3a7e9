// Starting programs and waiting for them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/environment.h"
#include "base/exit_status.h"
#include "base/text.h"

namespace berth {

struct SpawnOptions {
    std::map<int, int> descriptors;  // the child's number for each of our descriptors
    bool own_session = false;
};

// Starts words[0], found on PATH if it has no slash, with our environment and default signal
// handling.
pid_t spawn(const Strings& words, const SpawnOptions& options = {});
ExitStatus wait_for(pid_t child);
// Replaces this process with `program`, looked up on our PATH. Returns errno if it cannot.
int execute(const std::string& program, const Strings& words, const Environment& environment);

// The soft limit of a resource such as RLIMIT_STACK. Setting it stops at the hard limit.
constexpr std::int64_t kNoLimit = -1;
std::int64_t soft_limit(int resource);
void set_soft_limit(int resource, std::int64_t value);

// What children inherit from this process and another process can change: its resource limits,
// priorities and CPUs. The text is good only for comparing.
std::string adjustable_settings();

// Closes descriptors from `first` up, so that a long-lived process holds no pipe of its starter's.
void close_descriptors_from(int first, std::initializer_list<int> except = {});
// Runs `body` in a new process, which has only the standard streams and `kept`, and exits with what
// that returns. A failure there exits with 1.
pid_t fork_to_run(const char* name, std::initializer_list<int> kept,
                  const std::function<int()>& body);
// Opens /dev/null over any of the three standard streams that is closed.
void fill_standard_streams();

}  // namespace berth
