#include "node/hardware/nvidia_load.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "node/hardware/gpu_driver.h"
#include "os/clock.h"

namespace berth::node {
namespace {

// Less than a CUDA context with any work in it.
constexpr Mib kRealComputeMemory = 256;
// Browsers and remote desktops open small compute contexts beside their graphics.
constexpr Mib kRealDesktopMemory = 1024;

Mib in_mib(std::uint64_t bytes) { return static_cast<Mib>(bytes >> 20U); }
int as_percent(unsigned value) { return static_cast<int>(std::min(value, 100U)); }

// `fill` is given an array and its size, and leaves there the number of items. Returns its status.
template <class Item, class Fill>
int read_list(std::vector<Item>& items, const Fill& fill) {
    constexpr unsigned kMostItems = 65536;
    int status = nvml::kInsufficientSize;
    for (unsigned room = 64; room <= kMostItems && status == nvml::kInsufficientSize; room *= 4) {
        items.assign(room, {});
        unsigned count = room;
        status = fill(items.data(), &count);
        items.resize(status == nvml::kSuccess ? std::min(count, room) : 0);
    }
    return status;
}

// Version 2 comes first, since drivers 535.43 to 535.86 write a longer struct in version 3.
std::vector<nvml::Process> processes_on(NvmlCalls& calls, nvml::Device device,
                                        std::string_view kind) {
    std::vector<nvml::Process> processes;
    for (const int version : {2, 3}) {
        const std::string function =
            formatted("nvmlDeviceGet{}RunningProcesses_v{}", kind, version);
        const int status = read_list(processes, [&](nvml::Process* found, unsigned* count) {
            return calls.status_of(function.c_str(), device, count, found);
        });
        if (status != nvml::kFunctionNotFound) break;
    }
    return processes;
}

void add_utilization(NvmlCalls& calls, nvml::Device device, GpuLoad& load) {
    const auto since = std::chrono::microseconds((now() - Seconds{1}).time_since_epoch());
    std::vector<nvml::ProcessUtilization> samples;
    const int status = read_list(samples, [&](nvml::ProcessUtilization* found, unsigned* count) {
        return calls.status_of("nvmlDeviceGetProcessUtilization", device, found, count,
                               static_cast<std::uint64_t>(since.count()));
    });
    // The driver has samples only of processes that did some work, and may find none.
    if (status != nvml::kSuccess && status != nvml::kNotFound) return;
    // Somebody is keeping the card busy, and the driver does not say who.
    if (samples.empty() && load.busy > 0) return;

    for (GpuProcess& process : load.processes) {
        process.busy = 0;
        process.memory_busy = 0;
        for (const nvml::ProcessUtilization& sample : samples) {
            if (std::cmp_not_equal(sample.pid, process.pid)) continue;
            process.busy = std::max(process.busy, as_percent(sample.gpu));
            process.memory_busy = std::max(process.memory_busy, as_percent(sample.memory));
        }
    }
}

// Both are 0 for a card that has no memory of its own, such as the GB10.
nvml::Memory memory_of(NvmlCalls& calls, nvml::Device device) {
    nvml::MemoryV2 detailed{.version = nvml::version_of<nvml::MemoryV2>(2)};
    if (calls.call("nvmlDeviceGetMemoryInfo_v2", device, &detailed))
        return {.total = detailed.total, .used = detailed.used};
    nvml::Memory memory{};
    return calls.call_essential("nvmlDeviceGetMemoryInfo", device, &memory) ? memory
                                                                            : nvml::Memory{};
}

int watts_from(NvmlCalls& calls, const char* function, nvml::Device device) {
    unsigned milliwatts = 0;
    if (!calls.call(function, device, &milliwatts)) return kNotMeasured;
    return static_cast<int>(milliwatts / 1000);
}

bool is_occupied(const nvml::Memory& memory, const std::vector<nvml::Process>& computing,
                 const std::vector<nvml::Process>& drawing) {
    const auto is_known = [](const nvml::Process& process) {
        return process.memory != nvml::kNotAvailable;
    };
    Mib unlisted = in_mib(memory.used);
    for (const nvml::Process& process : drawing) {
        if (is_known(process)) unlisted -= in_mib(process.memory);
    }

    Mib for_compute = 0;
    for (const nvml::Process& process : computing) {
        const bool draws =
            std::ranges::find(drawing, process.pid, &nvml::Process::pid) != drawing.end();
        // Under WSL and in some containers only the card's total is known.
        const Mib size = in_mib(is_known(process) ? process.memory : memory.used);
        const bool only_computes = is_known(process) && !draws;
        if (only_computes || size >= kRealDesktopMemory) for_compute += size;
        if (only_computes) unlisted -= size;
    }
    return for_compute >= kRealComputeMemory || is_unlisted_work(unlisted, in_mib(memory.total));
}

}  // namespace

void read_nvidia_load(NvmlCalls& calls, nvml::Device device, GpuReading& reading) {
    const nvml::Memory memory = memory_of(calls, device);
    const std::vector<nvml::Process> computing = processes_on(calls, device, "Compute");
    reading.gpu.memory = in_mib(memory.total);
    reading.gpu.occupied = is_occupied(memory, computing, processes_on(calls, device, "Graphics"));

    GpuLoad& load = reading.load.emplace(GpuLoad{.memory = in_mib(memory.used)});
    for (const nvml::Process& process : computing) {
        const bool is_known = process.memory != nvml::kNotAvailable;
        load.processes.push_back({.pid = static_cast<pid_t>(process.pid),
                                  .memory = is_known ? in_mib(process.memory) : kNotMeasured});
    }

    // None of the rest can be measured on a MIG slice.
    nvml::Utilization utilization{};
    if (!calls.call("nvmlDeviceGetUtilizationRates", device, &utilization)) return;
    load.busy = as_percent(utilization.gpu);
    load.memory_busy = as_percent(utilization.memory);
    if (load.busy == 0 && load.processes.empty()) return;

    load.watts = watts_from(calls, "nvmlDeviceGetPowerUsage", device);
    load.most_watts = watts_from(calls, "nvmlDeviceGetEnforcedPowerLimit", device);
    add_utilization(calls, device, load);
}

}  // namespace berth::node
