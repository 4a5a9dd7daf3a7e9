// Which hosts may connect as nodes, or join the cluster.
#pragma once

#include <optional>
#include <string>

#include "controller/core/state.h"

namespace berth::controller {

// What a host has proved in its TLS handshake.
struct HostCertificate {
    std::string node;
    std::string key_fingerprint;
    Instant expires;
};

// Whether a controller runs on the host, be it the leader or a standby. Such a host has the state
// and the authority's key, so it is trusted with everything. An empty name is the host of a
// cluster's only controller.
bool is_controller_host(const State& state, const std::string& host);
// For an agent on the controller's own host.
void authorise_local_agent(const State& state, const std::string& node);
// A certificate counts only while the ledger lists its key, so removal needs no revocation list.
void authorise_remote_host(const State& state, const std::string& address,
                           const std::optional<HostCertificate>& certificate, Instant now);
// `own_name` is the controller's host's.
void check_node_name(const std::string& name, const std::string& own_name);
// For a host whose invitation grants `role`.
void authorise_joining(const State& state, const std::string& name, Role role,
                       const std::string& own_name);

}  // namespace berth::controller
