// The process that acts for a caller with that caller's own rights. user_helpers/ starts it.
#pragma once

#include "config/layout/layout.h"

namespace berth::controller {

// Its standard input is a socket, on which it gets each UserHelperTask and sends the Reply.
void run_user_helper(const Home& home);

}  // namespace berth::controller
