// Gives a job its node's modules and tools.
#pragma once

#include <string>

#include "config/layout/layout.h"
#include "protocol/messages/orders.h"

namespace berth::steps {

// The folders that go first on PATH, and the trees that go first on MODULEPATH.
Strings node_path(const Launch& launch, const Installation& installation);
Strings node_module_path(const Launch& launch);
// Lines of sh for an emulated node, where a login has put this machine's own `module` in place.
std::string module_command_after_login(const Launch& launch, const Installation& installation);

// The environment that was submitted, made right for this node.
Environment with_nodes_software(Environment given, const Launch& launch,
                                const Installation& installation);
// `words` run the script at `path`. Only bash finds `module` by itself, so other shells are made to
// load it first. On an emulated node, so is a login shell.
Strings with_module_command(Strings words, const std::string& path, const Environment& environment,
                            const Installation& installation);

}  // namespace berth::steps
