// The job's side of an ssh connection: a bash script that runs OpenSSH's sshd, as the job's owner,
// for one connection on its standard input and output.
//
//   ssh --> berth ssh --stdio --> a step of the job --> this script --> sshd -i --> each session
//
// It is a script because a Slurm cluster's nodes have no berth.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "client/ssh/keys.h"

namespace berth::ssh {

struct ServerOptions {
    // Only the job's owner can start the step, so this lets nobody else in.
    bool accepts_any_key = false;
    // A step on Slurm starts with the variables of a login. The job's own are found only on the
    // node that runs its batch script.
    bool is_beside_slurm_script = false;
};

// The script holds the host key, so it travels in this variable and not on a command line.
constexpr const char* kServerScriptVariable = "BERTH_SSH_SERVER";
// A session's command that starts with this is bash code, which runs outside the job's container.
constexpr std::string_view kOnHostPrefix = "berth-on-host ";

std::string server_script(const Keys& keys, const ServerOptions& options);
// Runs the script that is in kServerScriptVariable.
Strings server_command();

}  // namespace berth::ssh
