// A cluster's nodes and GPUs, in words.
#pragma once

#include <string>

#include "os/diagnostic.h"
#include "protocol/messages/replies.h"

namespace berth::views {

// What `berth nodes` prints: the nodes, their GPUs, and what is wrong with any of them.
std::string node_tables(const ClusterView& cluster, Palette palette);
// "1 node, 16 CPUs, 64G, 2 GPUs".
std::string hardware_summary(const ClusterView& cluster);

}  // namespace berth::views
