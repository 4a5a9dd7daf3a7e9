// Tells a node that has lost a file system from a job that names a wrong path.
//
// The job's paths only say where to look. A node is blamed for nothing but what an administrator
// set up: a mount that root made or that /etc/fstab lists, and the home that the name service
// gives.
#pragma once

#include <optional>

#include "dialects/common/runtime.h"
#include "node/supervisor/node_checks.h"

namespace berth::node {

// Follows the job's folder and the folders of its streams, as its owner. Empty if they can be
// reached, or if the node is not why they cannot.
std::optional<LaunchFault> find_path_fault(const Launch& launch, const Runtime& runtime,
                                           const CheckContext& context);

}  // namespace berth::node
