// Starts and stops the daemons of a cluster on this machine, through systemd where that has units
// for them. Neither function touches a running job, and each returns whether it changed anything.
#pragma once

#include <string>

#include "config/layout/layout.h"
#include "config/setup/setup.h"

namespace berth {

inline std::string agent_name(const std::string& node) { return "node-" + node; }

// Starts what is not running, and returns when this host's nodes are online. Restarts everything if
// the setup has changed.
bool bring_up(const Home& home, const Setup& setup);
bool bring_down(const Home& home);

}  // namespace berth
