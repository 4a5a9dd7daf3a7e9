#include "node/hardware/nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "base/format.h"
#include "base/time.h"
#include "os/clock.h"

namespace berth::node {
namespace {

// The few parts of nvml.h that are needed.
using Device = void*;
constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kFunctionNotFound = 13;
constexpr std::uint64_t kNotAvailable = ~std::uint64_t{0};
using Text = std::array<char, 96>;

struct PciInfo {
    std::array<char, 16> legacy_bus_id;
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned device_id;
    unsigned subsystem_id;
    std::array<char, 32> bus_id;
};

struct MemoryInfo {
    std::uint64_t total;
    std::uint64_t free;
    std::uint64_t used;
};

struct Utilization {
    unsigned gpu;
    unsigned memory;
};

struct ProcessInfo {
    unsigned pid;
    std::uint64_t memory;
    unsigned gpu_instance;
    unsigned compute_instance;
};

// Less than a CUDA context with any work in it.
constexpr std::uint64_t kRealComputeMemory = std::uint64_t{256} << 20U;
// Browsers and remote desktops open small compute contexts beside their graphics.
constexpr std::uint64_t kRealDesktopMemory = std::uint64_t{1} << 30U;
constexpr Millis kInitRetry{30'000};

struct Card {
    Gpu gpu;
    std::tuple<unsigned, unsigned, unsigned> address;
    Device device = nullptr;
};

}  // namespace

struct Nvml::Library {
    // Never closed: NVML leaves threads running.
    void* handle = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    int status = -1;
    Deadline next_try{Millis{0}};
    std::map<std::string, std::vector<int>> near_threads;
    std::map<std::string, int> links;
    std::map<std::string, Device> devices;

    template <class Result = int, class... Args>
    std::optional<Result> try_call(const std::string& name, Args... arguments) const {
        void* symbol = dlsym(handle, name.c_str());
        if (symbol == nullptr) return std::nullopt;
        return reinterpret_cast<Result (*)(Args...)>(symbol)(arguments...);
    }

    // Calls the newest version that the driver has. All of them take the same arguments.
    template <class... Args>
    int call(const std::string& name, std::initializer_list<const char*> versions,
             Args... arguments) const {
        for (const char* version : versions) {
            if (const auto result = try_call("nvml" + name + version, arguments...)) return *result;
        }
        return kFunctionNotFound;
    }

    std::string explain(int code) const {
        const char* text = try_call<const char*>("nvmlErrorString", code).value_or(nullptr);
        return text == nullptr ? formatted("error {}", code) : text;
    }

    std::vector<ProcessInfo> processes(Device device, const std::string& kind) const {
        for (unsigned room = 64; room <= 65536; room *= 4) {
            std::vector<ProcessInfo> found(room);
            unsigned count = room;
            const int result = call("DeviceGet" + kind + "RunningProcesses", {"_v3", "_v2"}, device,
                                    &count, found.data());
            if (result == kInsufficientSize) continue;
            found.resize(result == kSuccess ? std::min(count, room) : 0);
            return found;
        }
        return {};
    }

    bool is_occupied(Device device, const MemoryInfo& memory) const {
        const auto computing = processes(device, "Compute");
        if (computing.empty()) return false;
        const auto drawing = processes(device, "Graphics");
        std::uint64_t held = 0;
        for (const ProcessInfo& process : computing) {
            // Under WSL and in some containers only the card's total is known.
            const bool known = process.memory != kNotAvailable;
            const bool draws =
                std::ranges::find(drawing, process.pid, &ProcessInfo::pid) != drawing.end();
            const std::uint64_t size = known ? process.memory : memory.used;
            if ((known && !draws) || size >= kRealDesktopMemory) held += size;
        }
        return held >= kRealComputeMemory;
    }

    // A card that could not replace a bad row of its memory gives wrong results.
    std::string fault_of(Device device) const {
        unsigned unused = 0;
        unsigned failed = 0;
        call("DeviceGetRemappedRows", {""}, device, &unused, &unused, &unused, &failed);
        return failed != 0 ? "its memory has failed" : "";
    }

    std::vector<int> threads_near(Device device) const {
        constexpr unsigned kBits = 64;
        std::array<std::uint64_t, 32> mask{};
        call("DeviceGetCpuAffinity", {""}, device, static_cast<unsigned>(mask.size()), mask.data());
        std::vector<int> threads;
        for (unsigned bit = 0; bit < mask.size() * kBits; ++bit) {
            if (((mask.at(bit / kBits) >> (bit % kBits)) & 1U) != 0)
                threads.push_back(static_cast<int>(bit));
        }
        return threads;
    }

    // NVLink beats any path over PCI, and among those the shortest is best.
    int link_between(Device one, Device other) const {
        constexpr int kNvlink = 2;
        constexpr int kAcrossTheSystem = 50;
        int path = kAcrossTheSystem;
        int nvlink = -1;
        call("DeviceGetTopologyCommonAncestor", {""}, one, other, &path);
        call("DeviceGetP2PStatus", {""}, one, other, kNvlink, &nvlink);
        return (nvlink == kSuccess ? 500 : 0) + kAcrossTheSystem - path;
    }

    // Adds the card's nearby CPUs and its links. Cards do not move, so the driver is asked only
    // once.
    void add_surroundings(Card& card, const std::vector<Card>& all) {
        const std::string& uuid = card.gpu.uuid;
        if (!near_threads.contains(uuid)) near_threads[uuid] = threads_near(card.device);
        card.gpu.near_threads = near_threads[uuid];
        for (const Card& other : all) {
            const auto [link, is_new] = links.try_emplace(uuid + other.gpu.uuid, 0);
            if (is_new && &other != &card) link->second = link_between(card.device, other.device);
            card.gpu.links.push_back(link->second);
        }
    }

    // Returns NVML's status.
    int read_card(unsigned index, Card& card) const {
        Device device = nullptr;
        Text uuid{};
        Text model{};
        PciInfo pci{};
        MemoryInfo memory{};
        constexpr unsigned kRoom = sizeof(Text) - 1;
        int result = call("DeviceGetHandleByIndex", {"_v2", ""}, index, &device);
        if (result == kSuccess) result = call("DeviceGetUUID", {""}, device, uuid.data(), kRoom);
        if (result != kSuccess) return result;

        const bool located = call("DeviceGetPciInfo", {"_v3", "_v2", ""}, device, &pci) == kSuccess;
        call("DeviceGetName", {""}, device, model.data(), kRoom);
        call("DeviceGetMemoryInfo", {""}, device, &memory);
        int major_version = 0;
        int minor_version = 0;
        call("DeviceGetCudaComputeCapability", {""}, device, &major_version, &minor_version);
        unsigned minor = 0;
        const bool has_file = call("DeviceGetMinorNumber", {""}, device, &minor) == kSuccess;

        card = {.gpu = {.uuid = uuid.data(),
                        .model = model.data(),
                        .memory = static_cast<Mib>(memory.total >> 20U),
                        .cuda_name = located ? "" : uuid.data(),
                        .occupied = is_occupied(device, memory),
                        .fault = fault_of(device),
                        .device = has_file ? formatted("/dev/nvidia{}", minor) : "",
                        .capability = (10 * major_version) + minor_version},
                .address = {pci.domain, pci.bus, pci.device},
                .device = device};
        return kSuccess;
    }
};

Nvml::Nvml() : library_(std::make_unique<Library>()) {}
Nvml::~Nvml() = default;

std::optional<GpuSample> Nvml::sample(const std::string& uuid) {
    const Library& nvml = *library_;
    const auto found = nvml.devices.find(uuid);
    Utilization busy{};
    if (found == nvml.devices.end() ||
        nvml.call("DeviceGetUtilizationRates", {""}, found->second, &busy) != kSuccess)
        return std::nullopt;
    MemoryInfo memory{};
    nvml.call("DeviceGetMemoryInfo", {""}, found->second, &memory);
    return GpuSample{static_cast<int>(std::min(busy.gpu, 100U)),
                     static_cast<Mib>(memory.used >> 20U)};
}

GpuList Nvml::list_gpus() {
    Library& nvml = *library_;
    if (nvml.handle == nullptr) return {.problem = "no NVIDIA driver was found"};
    if (nvml.status != kSuccess && nvml.next_try.passed()) {
        nvml.status = nvml.call("Init", {"_v2", ""});
        nvml.next_try = Deadline(kInitRetry);
    }

    unsigned count = 0;
    const int status =
        nvml.status == kSuccess ? nvml.call("DeviceGetCount", {"_v2", ""}, &count) : nvml.status;
    if (status != kSuccess) return {.problem = "NVML failed: " + nvml.explain(status)};

    GpuList list;
    std::vector<Card> cards;
    nvml.devices.clear();
    for (unsigned index = 0; index < count; ++index) {
        Card card;
        if (const int result = nvml.read_card(index, card); result == kSuccess) {
            cards.push_back(std::move(card));
        } else {
            list.problem =
                formatted("NVML cannot read its GPU {}: {}", index, nvml.explain(result));
        }
    }

    // Some programs take only numbers, but a number is safe only if every card's place is known.
    const bool by_number =
        cards.size() == count &&
        std::ranges::all_of(cards, [](const Card& card) { return card.gpu.cuda_name.empty(); });
    std::ranges::stable_sort(cards, {}, &Card::address);
    for (Card& card : cards) {
        card.gpu.index = static_cast<int>(list.gpus.size());
        card.gpu.cuda_name = by_number ? std::to_string(card.gpu.index) : card.gpu.uuid;
        nvml.add_surroundings(card, cards);
        nvml.devices[card.gpu.uuid] = card.device;
        list.gpus.push_back(card.gpu);
    }
    return list;
}

}  // namespace berth::node
