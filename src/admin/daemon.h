// Turns this process into one of the two daemons. Each takes its lock, resets the limits that it
// inherited, opens its log, and serves until it is told to stop.
#pragma once

#include "base/text.h"
#include "config/layout/layout.h"

namespace berth {

void run_controller(const Home& home);
// `named` is the node to serve. If it is empty, the site must have exactly one node on this host.
void run_agent(const Home& home, const Strings& named);

}  // namespace berth
