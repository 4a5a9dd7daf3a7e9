// Carries Slurm's licences, TmpDisk and generic resources other than GPUs into an import.
#pragma once

#include "client/remote/import.h"

namespace berth::remote::slurm_text {

// From "matlab:10,ansys". It comes before the nodes.
void carry_licenses(std::string_view list, Import& import);
// Both are a node's settings. `node` has its GPUs already, among which its shards are divided.
void carry_node_resources(std::string_view gres, std::string_view tmp_disk, DeclaredNode& node,
                          Import& import);

}  // namespace berth::remote::slurm_text
