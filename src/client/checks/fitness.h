// Whether what was built can run on a kind of node.
#pragma once

#include <optional>
#include <string>

#include "client/checks/binary.h"
#include "model/preview.h"
#include "model/rule_id.h"

namespace berth::checks {

// Why a binary cannot run on a kind of node, or runs badly there.
struct Misfit {
    RuleId rule;
    std::string problem;  // to follow the file's name: "is built for x86_64, but gh01 is aarch64"
    std::string fix;      // may hold {queue}; see fixes.h
    bool is_fatal = true;

    bool is_about_gpu_code() const {
        return rule == RuleId::wrong_gpu_code || rule == RuleId::slow_gpu_code;
    }
};

std::optional<Misfit> misfit_of(const Binary& binary, const Target& target, bool uses_gpus);
std::optional<Misfit> gpu_misfit_of(const std::vector<GpuCode>& code, const Target& target);
// Whether each node has its own copy of the path, as of /usr, so that this host's copy proves
// nothing.
bool is_nodes_own(std::string_view path);
// What to build CUDA code for, without the "sm_": "90a".
std::string gpu_code_name(const Target& target);
// "gh01" or "gpu[1-4]".
std::string name_of(const Target& target);

}  // namespace berth::checks
