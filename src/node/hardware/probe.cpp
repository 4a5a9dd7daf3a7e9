#include "node/hardware/probe.h"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/environment.h"
#include "base/error.h"
#include "base/format.h"
#include "model/emulation.h"
#include "node/cgroups/job_cgroup.h"
#include "node/hardware/gpu_helper.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::node {
namespace {

// On Grace Hopper each GPU's memory is a NUMA node too, one without CPUs.
bool is_host_memory(const hwloc_obj& node) {
    if (node.subtype != nullptr && std::string_view(node.subtype) == "GPUMemory") return false;
    const auto cpus =
        try_read_file(formatted("/sys/devices/system/node/node{}/cpulist", node.os_index));
    return !cpus || !trim(*cpus, " \n").empty();
}

// What this process's cgroup allows, which in a container is less than the machine has.
Hardware detect_cpus_and_memory(bool cpu_is_core) {
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) fail_errno("detect the hardware");
    const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> topology(
        raw, hwloc_topology_destroy);
    if (hwloc_topology_load(raw) != 0) fail_errno("detect the hardware");

    Hardware hardware;
    const bool by_core = cpu_is_core && hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_CORE) > 0;
    const auto unit = by_core ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    for (hwloc_obj_t cpu = hwloc_get_next_obj_by_type(raw, unit, nullptr); cpu != nullptr;
         cpu = hwloc_get_next_obj_by_type(raw, unit, cpu)) {
        std::vector<int>& threads = hardware.layout.emplace_back().threads;
        for (int at = hwloc_bitmap_first(cpu->cpuset); at >= 0;
             at = hwloc_bitmap_next(cpu->cpuset, at))
            threads.push_back(at);
    }
    hardware.cpus = static_cast<int>(hardware.layout.size());

    for (hwloc_obj_t node = hwloc_get_next_obj_by_type(raw, HWLOC_OBJ_NUMANODE, nullptr);
         node != nullptr; node = hwloc_get_next_obj_by_type(raw, HWLOC_OBJ_NUMANODE, node)) {
        if (is_host_memory(*node))
            hardware.memory += static_cast<Mib>(node->attr->numanode.local_memory >> 20U);
    }
    // Without /sys, as in some containers, hwloc finds no memory.
    if (hardware.memory == 0)
        hardware.memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (Mib{1024} * 1024);
    return hardware;
}

int detect_cpu_level() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v4")) return 4;
    if (__builtin_cpu_supports("x86-64-v3")) return 3;
    return __builtin_cpu_supports("x86-64-v2") ? 2 : 1;
#else
    return 0;
#endif
}

Platform detect_platform() {
    Environment release;
    for (const auto& line : items(try_read_file("/etc/os-release").value_or(""), "\n"))
        release[std::string(cut(line, '=').before)] = trim(cut(line, '=').after, "\"'");
    return {.architecture = host_architecture(),
            .os = std::string(trim(release["NAME"] + " " + release["VERSION_ID"])),
            .glibc = host_glibc(),
            .cpu_level = detect_cpu_level()};
}

// The site counts cards, however many slices each has.
void keep_to_declared(const DeclaredGpus& declared, Hardware& hardware) {
    std::set<std::string> cards;
    std::vector<Gpu> kept;
    for (Gpu& gpu : hardware.gpus) {
        cards.insert(gpu.card());
        if (std::ssize(cards) > declared.count) break;
        // So that scripts may use the site's name for the model as well as the driver's.
        if (!declared.model.empty() && !names_model(declared.model, gpu.model))
            gpu.model += formatted(" [{}]", declared.model);
        kept.push_back(std::move(gpu));
    }
    hardware.gpus = std::move(kept);

    if (std::ssize(cards) < declared.count && hardware.gpu_problem.empty())
        hardware.gpu_problem = formatted("the site declares {} GPUs", declared.count);
}

}  // namespace

void Probe::configure(const DeclaredNode& declared, const NodeRules& rules) {
    declared_gpus_ = declared.gpus;
    if (declared.role == Role::login) {
        fixed_ = {};
    } else if (rules.emulate) {
        const Hardware real = declared.cpus && declared.memory
                                  ? Hardware{}
                                  : detect_cpus_and_memory(rules.cpu_is_core);
        fixed_ = {.cpus = declared.cpus.value_or(real.cpus),
                  .memory = declared.memory.value_or(real.memory),
                  .gpus = emulated_gpus(declared.name, declared.gpus.value_or(DeclaredGpus{})),
                  .confinement = {.gap = "jobs are not confined, since the node is emulated"}};
    } else {
        fixed_ = detect_cpus_and_memory(rules.cpu_is_core);
        fixed_.cpus = std::min(fixed_.cpus, declared.cpus.value_or(fixed_.cpus));
        fixed_.memory = std::min(fixed_.memory, declared.memory.value_or(fixed_.memory));
        fixed_.layout.resize(static_cast<std::size_t>(fixed_.cpus));
        fixed_.confinement = rules.confine
                                 ? JobCgroup::what_works()
                                 : Confinement{.gap = "jobs are not confined, as the site says"};
    }

    const Platform platform =
        rules.emulate && declared.platform != Platform{} ? declared.platform : detect_platform();
    fixed_.architecture =
        platform.architecture.empty() ? host_architecture() : platform.architecture;
    fixed_.os = platform.os;
    fixed_.glibc = platform.glibc;
    fixed_.cpu_level = platform.cpu_level;

    needs_gpu_driver_ = declared.role != Role::login && !rules.emulate;
    gpu_timeout_ = rules.gpu_timeout;
}

Hardware Probe::hardware(const GpuAnswer& from_driver) const {
    Hardware hardware = fixed_;
    if (!needs_gpu_driver_) return hardware;
    hardware.gpu_problem = from_driver.problem;
    for (const GpuReading& reading : from_driver.gpus) hardware.gpus.push_back(reading.gpu);
    if (declared_gpus_) keep_to_declared(*declared_gpus_, hardware);
    return hardware;
}

Hardware Probe::read_hardware() const {
    return hardware(needs_gpu_driver_ ? read_gpus_once(gpu_timeout_) : GpuAnswer{});
}

}  // namespace berth::node
