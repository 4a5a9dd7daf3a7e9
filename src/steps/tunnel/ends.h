// The two ends of a tunnel. Each is a process of its own that runs as the job's owner, so streams
// pass through no daemon, and outlast them all.
#pragma once

#include <string>

#include "config/layout/layout.h"

namespace berth::steps {

// `berthd dial`: takes Dial parcels on stdin, until that closes and its tunnels have ended.
void run_dialler();
// `berthd porter NODE`: stdin is a stranger's connection. Closes stdout once that has shown a
// ticket.
void run_tunnel_server(const Home& home, const std::string& node);

}  // namespace berth::steps
