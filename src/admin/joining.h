// Makes this host the controller of a cluster that others can join, or joins it to one.
#pragma once

#include <string>

#include "config/setup/setup.h"

namespace berth {

// Keeps the authority, and so the hosts that have joined, if it is run again.
void initialise_cluster(const Home& home, Setup setup, const Address& listen, bool login_only);
void join_cluster(const Home& home, const Address& controller, const std::string& token,
                  const std::string& node);

}  // namespace berth
