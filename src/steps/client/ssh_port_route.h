// The way to a port of a job that Slurm runs: one ssh connection into the job, which carries all
// the local connections. A step for each connection would be slow, and would burden Slurm's
// controller.
#pragma once

#include <memory>
#include <string>

#include "steps/client/port_forward.h"

namespace berth::steps {

struct SshPortTarget {
    Strings ssh;                 // the command that reaches the job, up to the host's name
    std::string command_prefix;  // makes the rest of a session's command bash code on the node
    std::string node;
    int port = 0;
};

// Returns once the connection is open. A failure repeats what ssh or the job's side has said.
std::unique_ptr<PortRoute> route_through_ssh(const SshPortTarget& target);

}  // namespace berth::steps
