#include "node/hardware/nvidia.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "base/error.h"
#include "base/format.h"
#include "node/hardware/nvidia_faults.h"
#include "node/hardware/nvidia_load.h"
#include "node/hardware/nvml_calls.h"
#include "os/files.h"

namespace berth::node {
namespace {

constexpr const char* kSetMemoryLimits = "nvmlDeviceSetMemoryLimits_v1";
// Lines such as "gpu0/gi1/ci0/access 13", which give the minor numbers in /dev/nvidia-caps.
constexpr const char* kMigMinors = "/proc/driver/nvidia-caps/mig-minors";

// Empty if the call fails.
std::string text_from(NvmlCalls& calls, const char* function, nvml::Device device) {
    nvml::Text text{};
    const bool is_read =
        calls.call(function, device, text.data(), static_cast<unsigned>(text.size() - 1));
    return is_read ? text.data() : "";
}

std::optional<unsigned> number_from(NvmlCalls& calls, const char* function, nvml::Device device) {
    unsigned number = 0;
    return calls.call(function, device, &number) ? std::optional(number) : std::nullopt;
}

std::vector<int> threads_near(NvmlCalls& calls, nvml::Device device) {
    constexpr unsigned kBits = 64;
    std::array<std::uint64_t, 32> mask{};
    calls.call("nvmlDeviceGetCpuAffinity", device, static_cast<unsigned>(mask.size()), mask.data());
    std::vector<int> threads;
    for (unsigned bit = 0; bit < mask.size() * kBits; ++bit) {
        if (((mask.at(bit / kBits) >> (bit % kBits)) & 1U) != 0)
            threads.push_back(static_cast<int>(bit));
    }
    return threads;
}

std::optional<unsigned> recovery_action_of(NvmlCalls& calls, nvml::Device device) {
    nvml::FieldValue field{.field = nvml::kRecoveryActionField};
    const bool is_read =
        calls.call("nvmlDeviceGetFieldValues", device, 1, &field) && field.status == nvml::kSuccess;
    return is_read ? std::optional(field.value) : std::nullopt;
}

bool has_failed_memory(NvmlCalls& calls, nvml::Device device) {
    unsigned unused = 0;
    unsigned failed = 0;
    return calls.call("nvmlDeviceGetRemappedRows", device, &unused, &unused, &unused, &failed) &&
           failed != 0;
}

// On a machine with NVSwitches, CUDA fails until the fabric manager has registered the card.
std::string fabric_problem_of(NvmlCalls& calls, nvml::Device device) {
    nvml::FabricV2 fabric{.version = nvml::version_of<nvml::FabricV2>(2)};
    if (!calls.call("nvmlDeviceGetGpuFabricInfoV", device, &fabric)) {
        nvml::Fabric older{};
        if (!calls.call("nvmlDeviceGetGpuFabricInfo", device, &older)) return {};
        fabric = {.status = older.status, .state = older.state};
    }

    if (fabric.state == nvml::kFabricNotStarted || fabric.state == nvml::kFabricInProgress)
        return "it is waiting for the NVSwitch fabric; is nvidia-fabricmanager running?";
    if (fabric.state == nvml::kFabricCompleted && fabric.status != nvml::kSuccess)
        return "it could not join the NVSwitch fabric: " + calls.explain(fabric.status);
    return {};
}

bool is_in_mig_mode(NvmlCalls& calls, nvml::Device device) {
    unsigned current = 0;
    unsigned pending = 0;
    return calls.call_essential("nvmlDeviceGetMigMode", device, &current, &pending) &&
           current == nvml::kMigEnabled;
}

class NvidiaCard final : public GpuCard {
public:
    NvidiaCard(void* library, unsigned index) : library_(library), index_(index) {}

    CardReading read() override {
        NvmlCalls calls(library_);
        nvml::Device device = nullptr;
        int status = calls.status_of("nvmlDeviceGetHandleByIndex_v2", index_, &device);
        nvml::Text uuid{};
        if (status == nvml::kSuccess) {
            status = calls.status_of("nvmlDeviceGetUUID", device, uuid.data(),
                                     static_cast<unsigned>(uuid.size() - 1));
        }
        if (status != nvml::kSuccess) return unreadable(calls, status);
        if (card_.uuid != uuid.data()) identify(calls, device, uuid.data());

        CardReading reading{.address = address_, .is_partitioned = is_in_mig_mode(calls, device)};
        if (reading.is_partitioned) reading.gpus = read_slices(calls, device);
        const bool lacks_slices = reading.is_partitioned && reading.gpus.empty();
        if (reading.gpus.empty())
            read_nvidia_load(calls, device, reading.gpus.emplace_back(GpuReading{card_}));

        if (calls.essential_error() != nvml::kSuccess)
            return unreadable(calls, calls.essential_error());

        NvidiaHealth health = read_health(calls, device);
        health.lacks_slices = lacks_slices;
        if (health.card_failure != nvml::kSuccess && !last_.gpus.empty()) return as_last(health);
        for (GpuReading& part : reading.gpus) note_health(health, part.gpu);
        last_ = reading;
        return reading;
    }

private:
    // Reads what never changes, and starts to listen for Xids.
    void identify(NvmlCalls& calls, nvml::Device device, std::string uuid) {
        int major_version = 0;
        int minor_version = 0;
        calls.call("nvmlDeviceGetCudaComputeCapability", device, &major_version, &minor_version);
        minor_ = number_from(calls, "nvmlDeviceGetMinorNumber", device);
        card_ = {.uuid = std::move(uuid),
                 .model = text_from(calls, "nvmlDeviceGetName", device),
                 .device = minor_ ? formatted("/dev/nvidia{}", *minor_) : "",
                 .near_threads = threads_near(calls, device),
                 .capability = (10 * major_version) + minor_version};

        nvml::PciInfo pci{};
        address_.reset();
        if (calls.call("nvmlDeviceGetPciInfo_v3", device, &pci))
            address_ = PciAddress(pci.domain, pci.bus, pci.device);

        xid_.reset();
        if (events_ != nullptr) calls.call("nvmlEventSetFree", events_);
        events_ = nullptr;
        if (calls.call("nvmlEventSetCreate", &events_))
            calls.call("nvmlDeviceRegisterEvents", device, nvml::kXidEvent, events_);
    }

    std::vector<GpuReading> read_slices(NvmlCalls& calls, nvml::Device device) {
        constexpr unsigned kMostSlices = 16;
        const unsigned units = std::min(
            number_from(calls, "nvmlDeviceGetMaxMigDeviceCount", device).value_or(0), kMostSlices);
        std::vector<GpuReading> slices;
        for (unsigned index = 0; index < units; ++index) {
            nvml::Device slice = nullptr;
            if (!calls.call("nvmlDeviceGetMigDeviceHandleByIndex", device, index, &slice)) continue;
            const std::string uuid = text_from(calls, "nvmlDeviceGetUUID", slice);
            if (uuid.empty()) continue;

            const auto known = std::ranges::find(
                last_.gpus, uuid, [](const GpuReading& reading) { return reading.gpu.uuid; });
            GpuReading& reading = slices.emplace_back();
            reading.gpu =
                known != last_.gpus.end() ? known->gpu : identify_slice(calls, slice, units);
            reading.gpu.uuid = uuid;
            read_nvidia_load(calls, slice, reading);
        }
        return slices;
    }

    // `units` is how many of the smallest slices the card can hold.
    Gpu identify_slice(NvmlCalls& calls, nvml::Device slice, unsigned units) const {
        nvml::SliceAttributes attributes{};
        calls.call("nvmlDeviceGetAttributes_v2", slice, &attributes);

        Gpu gpu = card_;
        gpu.model = text_from(calls, "nvmlDeviceGetName", slice);
        // The first drivers that had MIG gave a slice the name of its card.
        if (!contains(gpu.model, " MIG ")) {
            gpu.model = formatted("{} MIG {}g.{}gb", card_.model, attributes.gpu_instance_units,
                                  (attributes.memory_mib + 1023) / 1024);
        }
        const unsigned own_units = std::clamp(attributes.compute_instance_units, 1U, units);
        gpu.slice = {.card = card_.uuid,
                     .thousandths = static_cast<int>(1000 * own_units / units),
                     .devices = device_files_of(calls, slice)};
        return gpu;
    }

    Strings device_files_of(NvmlCalls& calls, nvml::Device slice) const {
        const auto gpu_instance = number_from(calls, "nvmlDeviceGetGpuInstanceId", slice);
        const auto compute_instance = number_from(calls, "nvmlDeviceGetComputeInstanceId", slice);
        if (!minor_ || !gpu_instance || !compute_instance) return {};

        const std::string stem = formatted("gpu{}/gi{}/", *minor_, *gpu_instance);
        const Strings wanted{stem + "access", formatted("{}ci{}/access", stem, *compute_instance)};
        Strings files;
        for (const std::string& line : items(try_read_file(kMigMinors).value_or(""), "\n")) {
            const Cut entry = cut(line, ' ');
            if (is_among(entry.before, wanted))
                files.push_back(formatted("/dev/nvidia-caps/nvidia-cap{}", entry.after));
        }
        return files;
    }

    void read_xids() {
        constexpr int kMostAtOnce = 1000;
        // Not the card's own calls, since this one says that a GPU is lost if any of them is.
        NvmlCalls calls(library_);
        for (int count = 0; events_ != nullptr && count < kMostAtOnce; ++count) {
            nvml::Event event{};
            if (!calls.call("nvmlEventSetWait_v2", events_, &event, 0U)) return;
            if (!xid_ && event.type == nvml::kXidEvent && calls_for_action(event.xid))
                xid_ = event.xid;
        }
    }

    NvidiaHealth read_health(NvmlCalls& calls, nvml::Device device) {
        const bool had_xid = xid_.has_value();
        read_xids();
        NvidiaHealth health{.recovery_action = recovery_action_of(calls, device),
                            .xid = xid_,
                            .has_failed_memory = has_failed_memory(calls, device),
                            .fabric_problem = fabric_problem_of(calls, device)};
        health.card_failure = calls.card_failure();
        // The driver has had time to weigh that Xid, so it must not be named beside a later fault.
        if (had_xid && health.recovery_action == nvml::kNoRecovery) xid_.reset();
        return health;
    }

    // The card as it was last read, but with a fault.
    CardReading as_last(const NvidiaHealth& health) const {
        CardReading reading = last_;
        for (GpuReading& part : reading.gpus) {
            part.load.reset();
            part.gpu.occupied = false;
            note_health(health, part.gpu);
        }
        return reading;
    }

    CardReading unreadable(const NvmlCalls& calls, int status) {
        const std::string reason = calls.explain(status);
        if (last_.gpus.empty())
            return {.problem = formatted("NVML cannot read its GPU {}: {}", index_, reason)};

        read_xids();
        CardReading reading = as_last({.card_failure = calls.card_failure(), .xid = xid_});
        for (GpuReading& part : reading.gpus) {
            if (!part.gpu.fault.empty()) continue;
            part.gpu.fault = "NVML cannot read it: " + reason;
            part.gpu.fault_kind = GpuFaultKind::failing;
        }
        return reading;
    }

    void* library_;
    unsigned index_;
    Gpu card_;
    std::optional<unsigned> minor_;
    std::optional<PciAddress> address_;
    nvml::EventSet events_ = nullptr;
    std::optional<std::uint64_t> xid_;
    CardReading last_;
};

class NvidiaDriver final : public GpuDriver {
public:
    // The library is never shut down or closed. The driver is let go of by ending the process.
    explicit NvidiaDriver(void* library) : library_(library) { require("nvmlInit_v2"); }

    unsigned count_cards() override {
        unsigned count = 0;
        require("nvmlDeviceGetCount_v2", &count);
        return count;
    }

    std::unique_ptr<GpuCard> card(unsigned index) override {
        return std::make_unique<NvidiaCard>(library_, index);
    }

    // NVLink beats any path over PCI, and among those the shortest is best.
    int link_between(unsigned one, unsigned other) override {
        NvmlCalls calls(library_);
        nvml::Device from = nullptr;
        nvml::Device to = nullptr;
        if (!calls.call("nvmlDeviceGetHandleByIndex_v2", one, &from) ||
            !calls.call("nvmlDeviceGetHandleByIndex_v2", other, &to))
            return 0;

        int path = nvml::kPathAcrossTheSystem;
        int nvlink = -1;
        calls.call("nvmlDeviceGetTopologyCommonAncestor", from, to, &path);
        calls.call("nvmlDeviceGetP2PStatus", from, to, nvml::kNvlinkCapability, &nvlink);
        return (nvlink == nvml::kSuccess ? 500 : 0) + nvml::kPathAcrossTheSystem - path;
    }

    bool can_limit_memory() const override { return NvmlCalls(library_).has(kSetMemoryLimits); }

    void limit_memory(const std::string& uuid, const std::string& cgroup, Mib limit) override {
        nvml::Device device = nullptr;
        require("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device);
        const std::uint64_t bytes = static_cast<std::uint64_t>(limit) << 20U;
        nvml::MemoryLimits limits{
            .cgroup = cgroup.c_str(), .soft_bytes = bytes, .hard_bytes = bytes};
        require(kSetMemoryLimits, device, &limits);
    }

private:
    template <class... Arguments>
    void require(const char* function, Arguments... arguments) const {
        NvmlCalls calls(library_);
        const int status = calls.status_of(function, arguments...);
        if (status != nvml::kSuccess) fail(Code::system, "NVML failed: " + calls.explain(status));
    }

    void* library_;
};

}  // namespace

std::unique_ptr<GpuDriver> open_nvidia_driver() {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return nullptr;
    return std::make_unique<NvidiaDriver>(library);
}

}  // namespace berth::node
