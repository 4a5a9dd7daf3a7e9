// Starts and stops the daemons of a cluster on this machine. Neither touches a running job.
#pragma once

#include <string>

#include "config/layout/layout.h"
#include "config/setup/setup.h"

namespace berth {

inline std::string agent_name(const std::string& node) { return "node-" + node; }

// Starts what is not running, and returns when this host's nodes are online. Restarts everything if
// the setup has changed.
void bring_up(const Home& home, const Setup& setup);
void bring_down(const Home& home);

}  // namespace berth
