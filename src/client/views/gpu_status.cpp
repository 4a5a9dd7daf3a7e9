#include "client/views/gpu_status.h"
#include "base/format.h"

#include <algorithm>

namespace berth::views {

// Jobs that share a GPU are each measured by their own processes, so their samples add up.
GpuStatus status_of(const NodeView& view, const Gpu& gpu) {
    GpuStatus status;
    for (const GpuHolder& holder : view.holders) {
        if (holder.uuid != gpu.uuid) continue;
        status.is_idle = holder.is_idle && (status.jobs == 0 || status.is_idle);
        status.is_hung = status.is_hung || holder.is_hung;
        if (status.first == nullptr) status.first = &holder;
        ++status.jobs;
        status.shared += holder.share;

        if (!holder.sample) continue;
        const Mib memory = status.memory.value_or(0) + holder.sample->memory;
        status.memory = status.jobs > 1 && gpu.memory > 0 ? std::min(memory, gpu.memory) : memory;
        if (holder.sample->busy >= 0)
            status.busy = std::min(status.busy.value_or(0) + holder.sample->busy, 100);
    }
    return status;
}

bool is_free(const NodeView& view, const Gpu& gpu) {
    return view.node.takes_jobs() && !view.reservation && gpu.fault.empty() && !gpu.occupied &&
           std::ranges::count(view.holders, gpu.uuid, &GpuHolder::uuid) == 0;
}

std::string describe_reservation(const NodeReservation& reservation) {
    Strings whose = reservation.users;
    for (const std::string& account : reservation.accounts) whose.push_back("account " + account);
    return formatted("reserved for {} until {}{}{}",
                     whose.empty() ? "maintenance" : join(whose, ", "),
                     format_time(reservation.until, "%F %H:%M"),
                     reservation.reason.empty() ? "" : ": ", reservation.reason);
}

std::string_view enforcement_name(ShareEnforcement enforcement) {
    if (enforcement == ShareEnforcement::by_driver) return "driver";
    return enforcement == ShareEnforcement::by_ending_jobs ? "ending_jobs" : "none";
}

std::int64_t used_count(const NodeView& view, const std::string& name) {
    const auto used = view.used_counts.find(name);
    return used == view.used_counts.end() ? 0 : used->second;
}

bool is_sized_count(const ClusterView& cluster, const std::string& name) {
    return name == kScratch || is_among(name, cluster.sized_counts);
}

}  // namespace berth::views
