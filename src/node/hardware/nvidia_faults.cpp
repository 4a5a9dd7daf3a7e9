#include "node/hardware/nvidia_faults.h"

#include <algorithm>
#include <array>

#include "base/format.h"

namespace berth::node {
namespace {

struct GpuFault {
    std::string text;
    GpuFaultKind kind = GpuFaultKind::not_ready;
    GpuFaultSpan span = GpuFaultSpan::while_reported;
};

// These follow NVIDIA's catalogue of Xids. Empty for one that leaves the card in service.
std::string_view meaning_of(std::uint64_t xid) {
    constexpr auto kNeedReset = std::to_array<std::uint64_t>(
        {46, 62, 64, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158});
    if (std::ranges::count(kNeedReset, xid) > 0) return "it needs a reset";
    if (xid == 48) return "its memory had an error that could not be corrected";
    if (xid == 74 || (xid >= 144 && xid <= 150)) return "its NVLink had an error";
    if (xid == 79) return "it has fallen off the bus, and its host needs a reboot";
    return {};
}

// An Xid is told once, so nothing will say when its fault has gone.
GpuFault fault_of_xid(std::uint64_t xid) {
    // A program that does not use the link, or the damaged page, can go on.
    const bool spares_jobs = xid == 48 || xid == 74 || (xid >= 144 && xid <= 150);
    return {.text = std::string(meaning_of(xid)),
            .kind = spares_jobs ? GpuFaultKind::failing : GpuFaultKind::failed,
            .span = GpuFaultSpan::until_reboot};
}

GpuFault fault_of_verdict(unsigned action) {
    switch (action) {
    case nvml::kRecoverByReset: return {"it needs a reset", GpuFaultKind::failed};
    // Every card of the host is given this verdict, though most may still work.
    case nvml::kRecoverByReboot: return {"its host needs a reboot", GpuFaultKind::failing};
    case nvml::kRecoverByDrainingPeers:
        return {"its traffic with other GPUs must stop", GpuFaultKind::failing};
    case nvml::kRecoverByDrainAndReset:
        return {"it needs a reset once its jobs have ended", GpuFaultKind::failing};
    default:
        return {formatted("its driver asks for recovery action {}", action), GpuFaultKind::failing};
    }
}

GpuFault hardware_fault(const NvidiaHealth& health) {
    if (health.card_failure == nvml::kGpuIsLost)
        return {"it has fallen off the bus", GpuFaultKind::failed};
    if (health.card_failure == nvml::kResetRequired)
        return {"it needs a reset", GpuFaultKind::failed};

    const unsigned action = health.recovery_action.value_or(nvml::kNoRecovery);
    if (action != nvml::kNoRecovery) return fault_of_verdict(action);
    // NVIDIA's verdict, where there is one, has already taken the Xid into account.
    if (health.xid && !health.recovery_action) return fault_of_xid(*health.xid);
    if (health.has_failed_memory) return {"its memory has failed", GpuFaultKind::failing};
    return {};
}

}  // namespace

bool calls_for_action(std::uint64_t xid) { return !meaning_of(xid).empty(); }

void note_health(const NvidiaHealth& health, Gpu& gpu) {
    GpuFault fault = hardware_fault(health);
    if (!fault.text.empty()) {
        if (health.xid) fault.text += formatted(" (Xid {})", *health.xid);
    } else if (health.lacks_slices) {
        fault.text = "it is in MIG mode, and has no slices";
    } else {
        fault.text = health.fabric_problem;
    }

    gpu.fault = std::move(fault.text);
    gpu.fault_kind = fault.kind;
    gpu.fault_span = fault.span;
}

}  // namespace berth::node
