// Turns a freshly forked process into the job's script.
#pragma once

#include <string>

#include "base/layout.h"
#include "dialect/runtime.h"
#include "wire/socket.h"

namespace berth {

std::string script_path(const Surroundings& surroundings);

// Sends the supervisor a Report with the logs once they are open, and another with an outcome if
// the script cannot be started. Everything that touches a path of the user's happens here, so a
// hung file system cannot stall the supervisor.
[[noreturn]] void become_script(const Launch& launch, const Surroundings& surroundings,
                                const Home& home, Channel supervisor);

}  // namespace berth
