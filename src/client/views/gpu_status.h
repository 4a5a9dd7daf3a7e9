// How a node's GPUs and countable resources stand, for every view that shows them.
#pragma once

#include <optional>
#include <string>

#include "protocol/messages/replies.h"

namespace berth::views {

// What all the jobs on one GPU are doing together.
struct GpuStatus {
    const GpuHolder* first = nullptr;  // null if no job holds the GPU
    int jobs = 0;
    Mib shared = 0;             // the memory that has been given out as shares
    std::optional<int> busy;    // per cent; empty if it has not been measured, or cannot be
    std::optional<Mib> memory;  // in use
    bool is_idle = false;       // every job on it is
    bool is_hung = false;       // some job on it is
};

// The result points into `view`.
GpuStatus status_of(const NodeView& view, const Gpu& gpu);

// Whether any job could have the GPU now.
bool is_free(const NodeView& view, const Gpu& gpu);
// "reserved for maintenance until 2027-01-30 13:00: new driver".
std::string describe_reservation(const NodeReservation& reservation);

// For JSON and metrics: "driver", "ending_jobs" or "none".
std::string_view enforcement_name(ShareEnforcement enforcement);
std::int64_t used_count(const NodeView& view, const std::string& name);
// Whether the node resource of that name is an amount of MiB.
bool is_sized_count(const ClusterView& cluster, const std::string& name);

}  // namespace berth::views
