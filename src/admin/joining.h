// Makes this host the controller of a cluster that others can join, or joins it to one.
#pragma once

#include <string>

#include "config/setup/setup.h"

namespace berth {

// Running this again keeps the cluster's certificate authority, so the hosts that have joined stay.
void initialise_cluster(const Home& home, Setup setup, const Address& listen, bool login_only);
void join_cluster(const Home& home, const Address& controller, const std::string& token,
                  const std::string& node);

}  // namespace berth
