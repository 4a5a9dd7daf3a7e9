// Every node's lane, and the search through them for a place now or the earliest one to come.
#pragma once

#include <unordered_map>

#include "controller/scheduler/lane.h"

namespace berth::scheduler {

using NodeIndices = std::vector<std::uint32_t>;

// A request, and where it may go.
struct Demand {
    const Resources& resources;
    const Need& need;
    const NodeIndices& nodes;
};

struct Opening {
    Instant start;
    Allocation allocation;
};

// With no limit, it overlaps whatever is booked.
Instant end_after(Instant start, Seconds limit);

class Calendar {
public:
    Calendar() = default;
    // The nodes must stay where they are.
    Calendar(const std::vector<Node>& nodes, const std::vector<NodeReservation>& reservations);

    void refresh(const std::string& node);
    // Adds a copy of `hold` to each lane, with the part of the allocation that is on that node.
    void hold(const Allocation& allocation, Hold hold);
    void release(JobId owner);
    void evict(JobId job, Instant by);

    const std::vector<Lane>& lanes() const { return lanes_; }
    // Null for a node that is no longer there.
    const Lane* find(const std::string& node) const;
    std::optional<Allocation> fit(const Demand& demand, const Window& window) const;
    // The first at or after `window.start`, which is a real moment. Empty if none will ever come.
    std::optional<Opening> earliest(const Demand& demand, Window window, Seconds limit) const;
    bool has_room_for(const Allocation& allocation, const Window& window) const;

private:
    std::vector<Lane> lanes_;
    std::unordered_map<std::string, std::uint32_t> positions_;
    std::unordered_map<JobId, NodeIndices> places_;
};

}  // namespace berth::scheduler
