// Makes this host the controller of a cluster that others can join, or joins it to one. Each
// function returns whether it changed anything.
#pragma once

#include <string>
#include <vector>

#include "config/setup/setup.h"
#include "protocol/messages/orders.h"

namespace berth {

// This host's key, or the authority's, which is made if need be.
std::string load_or_make_key(const Home& home, const std::string& path);

// Has the leader make this host a node, and returns its certificate.
std::string certificate_from(const std::vector<Address>& controllers, const std::string& pin,
                             const JoinRequest& request);

// Running this again keeps the cluster's certificate authority, so the hosts that have joined stay.
bool initialise_cluster(const Home& home, Setup setup, const Address& listen, bool login_only);
// A host that is in that cluster already is left as it is, even if the token is spent.
// `controllers` has the address of each, or of any one.
bool join_cluster(const Home& home, const std::vector<Address>& controllers,
                  const std::string& token, const std::string& node);

}  // namespace berth
