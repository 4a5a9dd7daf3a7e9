#include "client/checks/fitness.h"

#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"

namespace berth::checks {
namespace {

constexpr const char* kRebuild =
    "build it on that kind of node, as with: berth run --build{queue} -- COMMAND";

bool can_run(const Platform& platform, const std::string& architecture) {
    return platform.architecture.empty() || platform.architecture == architecture ||
           (platform.architecture == "x86_64" && architecture == "i686");
}

// Machine code serves its own generation from its own number up. PTX is compiled when it is loaded.
bool serves(const GpuCode& code, int capability) {
    if (code.is_exact) return code.capability == capability;
    return code.capability <= capability &&
           (code.is_ptx || code.capability / 10 == capability / 10);
}

}  // namespace

std::optional<Misfit> gpu_misfit_of(const std::vector<GpuCode>& code, const Target& target) {
    const int wanted = target.gpu.capability;
    if (code.empty() || wanted == 0) return std::nullopt;
    Strings names;
    bool has_ptx = false;
    for (const GpuCode& one : code) {
        if (serves(one, wanted) && one.capability / 10 == wanted / 10) return std::nullopt;
        has_ptx = has_ptx || serves(one, wanted);
        const std::string name = formatted("sm_{}{}", one.capability, one.is_exact ? "a" : "");
        if (!is_among(name, names)) names.push_back(name);
    }

    const std::string fix = "build for sm_" + gpu_code_name(target);
    const std::string gpu =
        formatted("the {} of {} (sm_{})", target.gpu.model, name_of(target), gpu_code_name(target));
    if (has_ptx)
        return Misfit{
            RuleId::slow_gpu_code,
            formatted("has CUDA code only for {}, which runs slowly through its PTX on {}",
                      join(names, ", "), gpu),
            fix, false};
    return Misfit{
        RuleId::wrong_gpu_code,
        formatted("has CUDA code only for {}, and nothing that runs on {}", join(names, ", "), gpu),
        fix};
}

std::optional<Misfit> misfit_of(const Binary& binary, const Target& target, bool uses_gpus) {
    const Platform& platform = target.platform;
    if (!can_run(platform, binary.architecture)) {
        return Misfit{RuleId::wrong_architecture,
                      formatted("is built for {}, but {} is {}", binary.architecture,
                                name_of(target), platform.architecture),
                      formatted("use one for {} ('berth envs' lists the site's), or {}",
                                platform.architecture, kRebuild)};
    }
    if (platform.cpu_level > 0 && binary.cpu_level > platform.cpu_level) {
        return Misfit{RuleId::cpu_level,
                      formatted("needs x86-64-v{}, but {} has x86-64-v{}", binary.cpu_level,
                                name_of(target), platform.cpu_level),
                      formatted("build it with -march=x86-64-v{}", platform.cpu_level)};
    }
    if (!platform.glibc.empty() && is_older(platform.glibc, binary.glibc))
        return Misfit{RuleId::newer_glibc,
                      formatted("needs glibc {}, but {} has {}", binary.glibc, name_of(target),
                                platform.glibc),
                      kRebuild};
    return uses_gpus ? gpu_misfit_of(binary.gpu_code, target) : std::nullopt;
}

bool is_nodes_own(std::string_view path) {
    const Strings parts = items(path, "/");
    return !parts.empty() && is_among(parts[0], {"bin", "sbin", "lib", "lib64", "usr", "etc", "opt",
                                                 "snap", "dev", "proc", "sys", "run"});
}

std::string gpu_code_name(const Target& target) {
    return formatted("{}{}", target.gpu.capability, target.software.gpu_code_suffix);
}

std::string name_of(const Target& target) { return compress_hosts(target.nodes); }

}  // namespace berth::checks
