// Turns a freshly forked process into the job's script.
#pragma once

#include <string>

#include "base/layout.h"
#include "confine/fence.h"
#include "dialect/runtime.h"
#include "wire/socket.h"

namespace berth {

// Sends the supervisor a Report with the logs once they are open, and another with an outcome if
// the script cannot be started. It becomes the user before it touches any path of the
// user's, and a hung file system stalls only this process.
[[noreturn]] void become_script(const Launch& launch, const Surroundings& surroundings,
                                const Home& home, const Fence& fence, Channel supervisor);

}  // namespace berth
