// A stand-in for libnvidia-ml.so.1, compiled against NVIDIA's own header. machine.h says how a test
// describes the machine. old-driver.map lists what is left out of a second copy.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "machine.h"

// NVIDIA chose these names, and the exported functions take these types.
// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
struct nvmlDevice_st {
    std::string uuid;
    std::string card;  // differs from `uuid` for a slice
};

struct nvmlEventSet_st {
    nvmlDevice_t device = nullptr;
    std::size_t delivered = 0;
};

// From NVIDIA's manual for driver 615, which is newer than the header.
struct nvmlSetMemoryLimits_v1_t {
    const char* nameSpace;
    unsigned long long softLimit;
    unsigned long long hardLimit;
};
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

namespace {

using stand_in::has;
using stand_in::Line;
using stand_in::lines_of;

nvmlDevice_t handle_of(const std::string& uuid, const std::string& card) {
    static std::mutex lock;
    static std::map<std::string, nvmlDevice_st> handles;
    const std::scoped_lock locked(lock);
    return &handles.try_emplace(uuid, nvmlDevice_st{uuid, card}).first->second;
}

bool is_slice(nvmlDevice_t device) { return device->uuid != device->card; }

Line slice_line(nvmlDevice_t device) {
    for (const Line& line : lines_of("slice", device->card)) {
        if (line.words.back() == device->uuid) return line;
    }
    return {};
}

void block_or_crash(const std::string& card) {
    if (has("crashes")) static_cast<void>(std::raise(SIGKILL));
    while (has("blocks", "all") || has("blocks", card))
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
}

// Runs `answer` with the card's line, unless the machine has this call fail.
template <class Answer>
nvmlReturn_t ask(nvmlDevice_t device, const std::string& function, const Answer& answer) {
    block_or_crash(device->card);
    const auto cards = lines_of("gpu", device->card);
    if (cards.empty() || has("lost", device->card)) return NVML_ERROR_GPU_IS_LOST;
    for (const Line& line : lines_of("answers", device->uuid)) {
        if (function == "nvmlDevice" + line.words.at(1))
            return static_cast<nvmlReturn_t>(line.small(2));
    }
    return answer(cards[0]);
}

// The same for a call that is supported only if the machine has a line of that kind.
template <class Fill>
nvmlReturn_t ask_line(nvmlDevice_t device, const std::string& function, const std::string& kind,
                      const Fill& fill) {
    return ask(device, function, [&](const Line& /*card*/) {
        const auto lines = lines_of(kind, device->uuid);
        if (lines.empty()) return NVML_ERROR_NOT_SUPPORTED;
        fill(lines.back());
        return NVML_SUCCESS;
    });
}

template <class Fill>
nvmlReturn_t ask_card(nvmlDevice_t device, const std::string& function, const Fill& fill) {
    return ask(device, function, [&](const Line& card) {
        fill(card);
        return NVML_SUCCESS;
    });
}

nvmlReturn_t copy_text(const std::string& text, char* buffer, unsigned size) {
    if (text.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
    std::span(buffer, size)[text.copy(buffer, size)] = '\0';
    return NVML_SUCCESS;
}

template <class Item>
nvmlReturn_t copy_list(const std::vector<Item>& items, Item* buffer, unsigned* count) {
    const std::span room(buffer, *count);
    *count = static_cast<unsigned>(items.size());
    if (items.size() > room.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
    std::ranges::copy(items, room.begin());
    return NVML_SUCCESS;
}

std::vector<Line> processes_on(nvmlDevice_t device, const std::string& kind) {
    std::vector<Line> lines = lines_of(kind, device->uuid);
    if (kind != "compute") return lines;
    for (const Line& line : lines_of("client", device->uuid)) {
        if (std::ifstream("/proc/" + line.words.at(1) + "/stat")) lines.push_back(line);
    }
    return lines;
}

nvmlReturn_t list_processes(nvmlDevice_t device, const std::string& function,
                            const std::string& kind, unsigned* count, nvmlProcessInfo_t* infos) {
    return ask(device, function, [&](const Line& /*card*/) {
        constexpr unsigned kNoInstance = 0xFFFFFFFF;
        std::vector<nvmlProcessInfo_t> processes;
        for (const Line& line : processes_on(device, kind))
            processes.push_back({line.small(1), line.bytes(2), kNoInstance, kNoInstance});
        return copy_list(processes, infos, count);
    });
}

nvmlMemory_v2_t memory_of(nvmlDevice_t device, const Line& card) {
    nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
    memory.total = is_slice(device) ? slice_line(device).bytes(3) : card.bytes(2);
    for (const Line& line : lines_of("reserved", device->uuid)) memory.reserved = line.bytes(1);
    for (const char* kind : {"compute", "graphics"}) {
        for (const Line& line : processes_on(device, kind)) memory.used += line.bytes(2);
    }
    for (const Line& line : lines_of("busy", device->uuid))
        memory.used = std::max<unsigned long long>(memory.used, line.bytes(2));
    memory.free = memory.total - memory.reserved - memory.used;
    return memory;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
extern "C" {

nvmlReturn_t nvmlInit_v2() {
    block_or_crash("all");
    return has("mismatch") ? NVML_ERROR_LIB_RM_VERSION_MISMATCH : NVML_SUCCESS;
}

const char* nvmlErrorString(nvmlReturn_t result) {
    switch (result) {
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
    case NVML_ERROR_RESET_REQUIRED: return "GPU requires reset";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
    default: return "Unknown Error";
    }
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
    block_or_crash("all");
    *count = static_cast<unsigned>(lines_of("gpu").size());
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
    const auto cards = lines_of("gpu");
    if (index >= cards.size()) return NVML_ERROR_INVALID_ARGUMENT;
    nvmlDevice_t found = handle_of(cards[index].uuid(), cards[index].uuid());
    return ask_card(found, __func__, [&](const Line& /*card*/) { *device = found; });
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
    if (!has("gpu", uuid)) return NVML_ERROR_NOT_FOUND;
    *device = handle_of(uuid, uuid);
    return NVML_SUCCESS;
}

// What a card is.

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
    return ask(device, __func__,
               [&](const Line& /*card*/) { return copy_text(device->uuid, uuid, length); });
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
    return ask(device, __func__, [&](const Line& card) {
        const std::string profile =
            is_slice(device) ? " MIG " + slice_line(device).words.at(4) : "";
        return copy_text(card.text_from(3) + profile, name, length);
    });
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
    return ask_card(device, __func__, [&](const Line& card) {
        *major = card.text_from(3).find("A100") == std::string::npos ? 9 : 8;
        *minor = 0;
    });
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
    return ask_card(device, __func__, [&](const Line& card) { *pci = {.bus = card.small(1)}; });
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned* minor) {
    return ask_card(device, __func__, [&](const Line& card) {
        const auto cards = lines_of("gpu");
        *minor = static_cast<unsigned>(std::ranges::find(cards, card.uuid(), &Line::uuid) -
                                       cards.begin());
    });
}

nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t device, unsigned /*size*/, unsigned long* set) {
    return ask_card(device, __func__, [&](const Line& card) {
        for (const Line& line : lines_of("near", card.uuid())) *set |= 1UL << line.number(1);
    });
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t one, nvmlDevice_t other,
                                    nvmlGpuP2PCapsIndex_t /*kind*/, nvmlGpuP2PStatus_t* status) {
    const auto here = lines_of("island", one->uuid);
    const auto there = lines_of("island", other->uuid);
    const bool is_linked =
        !here.empty() && !there.empty() && here[0].number(1) == there[0].number(1);
    *status = is_linked ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED;
    return NVML_SUCCESS;
}

// What it is doing.

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
    if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return ask_card(device, __func__, [&](const Line& card) { *memory = memory_of(device, card); });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
    return ask_card(device, __func__, [&](const Line& card) {
        const nvmlMemory_v2_t all = memory_of(device, card);
        *memory = {.total = all.total, .free = all.free, .used = all.reserved + all.used};
    });
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
    if (is_slice(device)) return NVML_ERROR_INVALID_ARGUMENT;
    return ask_line(device, __func__, "busy", [&](const Line& line) {
        *utilization = {.gpu = line.small(1), .memory = line.small(line.words.size() > 3 ? 3 : 1)};
    });
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
    return ask_line(device, __func__, "power",
                    [&](const Line& line) { *power = 1000 * line.small(1); });
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* limit) {
    return ask_line(device, __func__, "power",
                    [&](const Line& line) { *limit = 1000 * line.small(2); });
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_v2_t* infos) {
    return list_processes(device, __func__, "compute", count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned* count,
                                                      nvmlProcessInfo_v2_t* infos) {
    return list_processes(device, __func__, "graphics", count, infos);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* infos) {
    return list_processes(device, __func__, "compute", count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                      nvmlProcessInfo_t* infos) {
    return list_processes(device, __func__, "graphics", count, infos);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long since) {
    return ask(device, __func__, [&](const Line& /*card*/) {
        std::vector<nvmlProcessUtilizationSample_t> working;
        for (const Line& line : processes_on(device, "compute")) {
            if (line.number(3) == 0) continue;
            working.push_back({.pid = line.small(1),
                               .timeStamp = since + 1,
                               .smUtil = line.small(3),
                               .memUtil = line.small(3)});
        }
        return working.empty() ? NVML_ERROR_NOT_FOUND : copy_list(working, samples, count);
    });
}

// Its health.

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* /*correctable*/,
                                       unsigned* /*uncorrectable*/, unsigned* /*pending*/,
                                       unsigned* failed) {
    if (has("mig", device->card)) return NVML_ERROR_NOT_SUPPORTED;
    return ask_card(device, __func__,
                    [&](const Line& card) { *failed = has("failed", card.uuid()) ? 1 : 0; });
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
    return ask_card(device, __func__, [&](const Line& card) {
        const auto verdicts = lines_of("recovery", card.uuid());
        for (nvmlFieldValue_t& field : std::span(values, static_cast<std::size_t>(count))) {
            field.nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
            if (field.fieldId != NVML_FI_DEV_GET_GPU_RECOVERY_ACTION || verdicts.empty()) continue;
            field.nvmlReturn = NVML_SUCCESS;
            field.valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
            field.value = {.uiVal = verdicts.back().small(1)};
        }
    });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* info) {
    if (info->version != nvmlGpuFabricInfo_v2 && info->version != nvmlGpuFabricInfo_v3)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return ask_line(device, __func__, "fabric", [&](const Line& line) {
        info->state = static_cast<nvmlGpuFabricState_t>(line.small(1));
        info->status = static_cast<nvmlReturn_t>(line.small(2));
    });
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t* info) {
    return ask_line(device, __func__, "fabric", [&](const Line& line) {
        info->state = static_cast<nvmlGpuFabricState_t>(line.small(1));
        info->status = static_cast<nvmlReturn_t>(line.small(2));
    });
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
    *set = std::make_unique<nvmlEventSet_st>().release();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    const std::unique_ptr<nvmlEventSet_st> freed(set);
    return NVML_SUCCESS;
}

// As with the real driver, the events that came before are never told.
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
                                      nvmlEventSet_t set) {
    if ((types & nvmlEventTypeXidCriticalError) == 0) return NVML_SUCCESS;
    return ask_card(device, __func__, [&](const Line& card) {
        *set = {.device = device, .delivered = lines_of("xid", card.uuid()).size()};
    });
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* data, unsigned /*timeout*/) {
    if (set->device == nullptr) return NVML_ERROR_TIMEOUT;
    const auto events = lines_of("xid", set->device->uuid);
    if (set->delivered >= events.size())
        return has("lost") ? NVML_ERROR_GPU_IS_LOST : NVML_ERROR_TIMEOUT;
    *data = {.device = set->device,
             .eventType = nvmlEventTypeXidCriticalError,
             .eventData = events[set->delivered++].number(1)};
    return NVML_SUCCESS;
}

// Its slices.

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
    return ask_card(device, __func__, [&](const Line& card) {
        *current = has("mig", card.uuid()) ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
        *pending = *current;
    });
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
    return ask_card(device, __func__, [&](const Line& /*card*/) { *count = 7; });
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t* slice) {
    const auto slices = lines_of("slice", device->uuid);
    if (index >= slices.size()) return NVML_ERROR_NOT_FOUND;
    *slice = handle_of(slices[index].words.back(), device->uuid);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
    return ask_card(device, __func__,
                    [&](const Line& /*card*/) { *id = slice_line(device).small(1); });
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned* id) {
    return ask_card(device, __func__, [&](const Line& /*card*/) { *id = 0; });
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t* attributes) {
    if (!is_slice(device)) return NVML_ERROR_NOT_SUPPORTED;
    const Line slice = slice_line(device);
    *attributes = {.gpuInstanceSliceCount = slice.small(2),
                   .computeInstanceSliceCount = slice.small(2),
                   .memorySizeMB = slice.number(3)};
    return NVML_SUCCESS;
}

// Enforces nothing. It adds a line to a file beside the machine's.
nvmlReturn_t nvmlDeviceSetMemoryLimits_v1(nvmlDevice_t device, nvmlSetMemoryLimits_v1_t* limits) {
    return ask_card(device, __func__, [&](const Line& card) {
        std::ofstream(stand_in::machine_file() + ".limits", std::ios::app)
            << card.uuid() << ' ' << limits->nameSpace << ' ' << (limits->softLimit >> 20U) << ' '
            << (limits->hardLimit >> 20U) << '\n';
    });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
