// The two ends of a tunnel. Each is a process of its own that runs as the job's owner, so streams
// pass through no daemon, and outlast them all.
#pragma once

#include <string>

#include "config/layout/layout.h"

namespace berth::steps {

// `berthd dial`: takes Dial messages on stdin, each with a socket, until stdin closes and its
// tunnels have ended.
void run_tunnel_client();
// `berthd porter NODE`: stdin is a connection that is not yet authenticated. It closes stdout once
// the peer has shown a ticket.
void run_tunnel_server(const Home& home, const std::string& node);

}  // namespace berth::steps
