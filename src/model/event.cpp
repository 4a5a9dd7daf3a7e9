#include "model/event.h"

#include <array>

namespace berth {

std::string_view name_of(Event::Kind kind) {
    // clang-format off
    constexpr auto kNames = std::to_array<std::string_view>({
        "submitted", "changed", "held", "released", "approved", "exempted", "signalled",
        "suspended", "resumed", "cancelled", "started", "launch_failed", "preempted", "requeued",
        "ended", "node_drained", "node_resumed", "node_lost", "node_returned", "node_unhealthy",
        "node_healthy", "node_declared_dead", "node_removed", "gpu_failed", "gpu_recovered",
        "operation", "node_reboot_planned", "node_rebooting", "node_rebooted", "node_reinstalled",
        "node_renamed", "hung", "not_notified", "adopted", "not_adopted", "backup_failed"});
    // clang-format on
    static_assert(kNames.size() == static_cast<std::size_t>(Event::Kind::backup_failed) + 1);

    // A newer controller may know more kinds.
    const auto index = static_cast<std::size_t>(kind);
    return index < kNames.size() ? kNames.at(index) : "other";
}

}  // namespace berth
