// Whether what was built can run on a kind of node.
#pragma once

#include <optional>
#include <string>

#include "client/checks/binary.h"
#include "model/preview.h"

namespace berth::checks {

struct Misfit {
    std::string rule;
    std::string problem;  // to follow the file's name: "is built for x86_64, but gh01 is aarch64"
    std::string fix;
    bool is_fatal = true;
};

std::optional<Misfit> misfit_of(const Binary& binary, const Target& target, bool uses_gpus);
std::optional<Misfit> gpu_misfit_of(const std::vector<GpuCode>& code, const Target& target);
// Whether each node has its own copy of what is there, so that this host's proves nothing.
bool is_nodes_own(std::string_view path);
// "gh01" or "gpu[1-4]".
std::string name_of(const Target& target);

}  // namespace berth::checks
