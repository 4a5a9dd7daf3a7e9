// A stand-in for libnvidia-ml.so.1. Every call reads the file that $NVML_STAND_IN names:
//
//   gpu UUID PCI-BUS MIB MODEL...     in the driver's order, which also numbers /dev/nvidiaN
//   compute UUID PID MIB              a process on that card; likewise "graphics"
//   busy UUID PERCENT [MIB]           its utilisation; without this line, it does not say
//   lost UUID                         the card has fallen off the bus
//   failed UUID                       its memory has failed
//   near UUID THREAD                  a CPU thread that it is close to
//   island UUID N                     cards with the same N have NVLink between them
//   mismatch                          the library does not match the kernel's module
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kSuccess = 0;
constexpr int kNotSupported = 3;
constexpr int kInsufficientSize = 7;
constexpr int kGpuIsLost = 15;
constexpr int kVersionMismatch = 18;
constexpr std::uint64_t kMib = std::uint64_t{1} << 20U;

struct Line {
    std::string uuid;
    unsigned number = 0;  // the PCI bus, or the pid
    std::uint64_t mib = 0;
    std::string model;
};

std::vector<Line> lines_of(const std::string& wanted_kind, const std::string& wanted_uuid = {}) {
    const char* path = std::getenv("NVML_STAND_IN");
    std::ifstream file(path == nullptr ? "" : path);
    std::vector<Line> lines;
    for (std::string text; std::getline(file, text);) {
        std::istringstream words(text);
        std::string kind;
        Line line;
        words >> kind >> line.uuid >> line.number >> line.mib >> std::ws;
        std::getline(words, line.model);
        if (kind == wanted_kind && (wanted_uuid.empty() || line.uuid == wanted_uuid)) {
            lines.push_back(line);
        }
    }
    return lines;
}

struct PciInfo {
    std::array<char, 16> legacy_bus_id;
    unsigned domain;
    unsigned bus;
    unsigned device;
};

struct MemoryInfo {
    std::uint64_t total;
    std::uint64_t free;
    std::uint64_t used;
};

struct ProcessInfo {
    unsigned pid;
    std::uint64_t memory;
    unsigned gpu_instance;
    unsigned compute_instance;
};

int list_processes(const std::string& kind, const Line& card, unsigned* count, ProcessInfo* found) {
    const std::span room(found, *count);
    const auto lines = lines_of(kind, card.uuid);
    *count = static_cast<unsigned>(lines.size());
    if (lines.size() > room.size()) return kInsufficientSize;
    for (std::size_t i = 0; i < lines.size(); ++i) room[i] = {lines[i].number, lines[i].mib * kMib};
    return kSuccess;
}

int copy_text(const std::string& text, char* buffer, unsigned size) {
    if (text.size() >= size) return kInsufficientSize;
    std::span(buffer, size)[text.copy(buffer, size)] = '\0';
    return kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA chose these names.
extern "C" {

int nvmlInit_v2() { return lines_of("mismatch").empty() ? kSuccess : kVersionMismatch; }

const char* nvmlErrorString(int code) {
    return code == kVersionMismatch ? "Driver/library version mismatch" : "GPU is lost";
}

int nvmlDeviceGetCudaComputeCapability(const Line* card, int* major, int* minor) {
    *major = card->model.find("A100") == std::string::npos ? 9 : 8;
    *minor = 0;
    return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = static_cast<unsigned>(lines_of("gpu").size());
    return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Line** device) {
    static std::array<Line, 16> handles;
    const auto cards = lines_of("gpu");
    if (index >= cards.size() || !lines_of("lost", cards[index].uuid).empty()) return kGpuIsLost;
    *device = &(handles.at(index) = cards[index]);
    return kSuccess;
}

int nvmlDeviceGetUUID(const Line* device, char* buffer, unsigned size) {
    return copy_text(device->uuid, buffer, size);
}

int nvmlDeviceGetName(const Line* device, char* buffer, unsigned size) {
    return copy_text(device->model, buffer, size);
}

int nvmlDeviceGetPciInfo_v3(const Line* device, PciInfo* pci) {
    *pci = {.bus = device->number};
    return kSuccess;
}

int nvmlDeviceGetMemoryInfo(const Line* device, MemoryInfo* memory) {
    *memory = {.total = device->mib * kMib, .free = device->mib * kMib};
    for (const Line& line : lines_of("busy", device->uuid)) memory->used = line.mib * kMib;
    return kSuccess;
}

int nvmlDeviceGetUtilizationRates(const Line* device, unsigned* percent) {
    const auto lines = lines_of("busy", device->uuid);
    if (lines.empty()) return kNotSupported;
    *percent = lines[0].number;
    return kSuccess;
}

int nvmlDeviceGetMinorNumber(const Line* device, unsigned* minor) {
    const auto cards = lines_of("gpu");
    *minor =
        static_cast<unsigned>(std::ranges::find(cards, device->uuid, &Line::uuid) - cards.begin());
    return kSuccess;
}

int nvmlDeviceGetCpuAffinity(const Line* device, unsigned /*size*/, std::uint64_t* mask) {
    for (const Line& line : lines_of("near", device->uuid))
        *mask |= std::uint64_t{1} << line.number;
    return kSuccess;
}

int nvmlDeviceGetP2PStatus(const Line* one, const Line* other, int /*kind*/, int* status) {
    const auto here = lines_of("island", one->uuid);
    const auto there = lines_of("island", other->uuid);
    *status = !here.empty() && !there.empty() && here[0].number == there[0].number ? kSuccess : 1;
    return kSuccess;
}

int nvmlDeviceGetRemappedRows(const Line* device, unsigned* /*correctable*/,
                              unsigned* /*uncorrectable*/, unsigned* /*pending*/,
                              unsigned* failed) {
    *failed = static_cast<unsigned>(lines_of("failed", device->uuid).size());
    return kSuccess;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const Line* device, unsigned* count,
                                            ProcessInfo* found) {
    return list_processes("compute", *device, count, found);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const Line* device, unsigned* count,
                                             ProcessInfo* found) {
    return list_processes("graphics", *device, count, found);
}
}
// NOLINTEND(readability-identifier-naming)
