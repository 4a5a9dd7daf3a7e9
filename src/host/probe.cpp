#include "host/probe.h"

#include <hwloc.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth {
namespace {

// What this process's cgroup allows, which in a container is less than the machine has.
Hardware detect_cpus_and_memory(bool cpu_is_core) {
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) fail_errno("detect the hardware");
    const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> topology(
        raw, hwloc_topology_destroy);
    if (hwloc_topology_load(raw) != 0) fail_errno("detect the hardware");

    const int cores = hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_CORE);
    utsname system{};
    uname(&system);
    return {.cpus = cpu_is_core && cores > 0 ? cores : hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_PU),
            .memory = static_cast<Mib>(hwloc_get_root_obj(raw)->total_memory >> 20U),
            .architecture = system.machine};
}

std::vector<Gpu> emulated_gpus(const std::string& node, const DeclaredGpus& declared) {
    std::vector<Gpu> gpus;
    gpus.reserve(static_cast<std::size_t>(declared.count));
    for (int index = 0; index < declared.count; ++index) {
        gpus.push_back({.uuid = formatted("GPU-emulated-{}-{}", node, index),
                        .model = declared.model.empty() ? "emulated" : declared.model,
                        .memory = declared.memory,
                        .index = index,
                        .cuda_name = std::to_string(index)});
    }
    return gpus;
}

}  // namespace

Probe::Probe(const DeclaredNode& declared, bool cpu_is_core, bool emulate)
    : fixed_(detect_cpus_and_memory(cpu_is_core)), declared_gpus_(declared.gpus) {
    const auto settle = [&](auto& amount, const auto& given) {
        if (given) amount = emulate ? *given : std::min(amount, *given);
    };
    settle(fixed_.cpus, declared.cpus);
    settle(fixed_.memory, declared.memory);
    if (!emulate) {
        nvml_.emplace();
    } else if (declared.gpus) {
        fixed_.gpus = emulated_gpus(declared.name, *declared.gpus);
    }
}

Hardware Probe::hardware() {
    Hardware hardware = fixed_;
    if (!nvml_) return hardware;
    auto [gpus, problem] = nvml_->survey();
    if (declared_gpus_) {
        const auto count = static_cast<std::size_t>(declared_gpus_->count);
        if (gpus.size() < count && problem.empty())
            problem = formatted("the site declares {} GPUs", count);
        gpus.resize(std::min(gpus.size(), count));
        // So that scripts may use the site's name for the model as well as the driver's.
        for (Gpu& gpu : gpus) {
            const std::string& name = declared_gpus_->model;
            if (!name.empty() && !names_model(name, gpu.model))
                gpu.model += formatted(" [{}]", name);
        }
    }
    hardware.gpus = std::move(gpus);
    hardware.gpu_problem = std::move(problem);
    return hardware;
}

}  // namespace berth
