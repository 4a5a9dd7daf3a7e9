// Runs the site's own programs: the prolog, the epilog and the health check.
#pragma once

#include <string>

#include "base/environment.h"
#include "protocol/messages/orders.h"

namespace berth::node {

constexpr const char* kHookPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Empty if the program may be run.
std::string why_hook_is_unsafe(const std::string& program);

// The hook gets no environment but `variables` and a fixed PATH. Returns what went wrong, or
// nothing. A hook that outlasts `timeout` is killed, with its process group. Fails if no
// process can be made.
std::string run_hook(std::string_view kind, const std::string& program, Environment variables,
                     Seconds timeout);

// Facts that berth vouches for. Nothing that the job's owner wrote is among them.
Environment hook_variables(const Launch& launch);

}  // namespace berth::node
