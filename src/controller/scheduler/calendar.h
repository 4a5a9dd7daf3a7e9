// Every node's lane, and the search through the lanes for room now or at the earliest time to come.
//
// Placing a request exactly is slow, so both searches first count. A Supply adds up what the nodes
// have free during a window, and place() is called only if that sum could be enough.
//
// fit() tries one window. It shortlists the nodes that place() is likely to choose, and falls back
// on all the nodes only if the shortlist fails.
//
// earliest() sweeps forward in time. A node's room can grow only at a moment when something on that
// node ends, so a heap holds each node's next such moment. The sweep takes the soonest, counts that
// node afresh, and calls fit() whenever the Supply is enough. The other nodes' counts may be stale
// by then, but only by being too high, so no opening is missed. For a job with licences, that sweep
// and the licence pool's take turns to move the start on, until both agree.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "controller/scheduler/lane.h"
#include "controller/scheduler/license_pool.h"
#include "model/job.h"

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

class Calendar {
public:
    Calendar() = default;
    // The calendar points into `nodes`, so the nodes must not move in memory.
    Calendar(const std::vector<Node>& nodes, const std::vector<NodeReservation>& reservations,
             Counts licenses = {});

    void refresh(const std::string& node);
    // Adds a copy of `hold` to each lane, with the part of the allocation that is on that node.
    void hold(const Allocation& allocation, Hold hold);
    void release(JobId owner);
    void evict(JobId job, Instant by);
    // Moves the end of a running job's holds.
    void set_end(JobId job, Instant until);

    // The bits of the sets of owners that the job's owner is among, and of those that they are not.
    struct Ownership {
        Tiers own = 0;
        Tiers others = 0;
    };
    Ownership ownership_of(const Submission& submission) const;

    const std::vector<Lane>& lanes() const { return lanes_; }
    const LicensePool& licenses() const { return licenses_; }
    // Null for a node that is no longer there.
    const Lane* find(const std::string& node) const;
    std::optional<Allocation> fit(const Demand& demand, const Window& window) const;
    // The first opening at or after `window.start`, which must not be kPresent. Empty if none will
    // ever come.
    std::optional<Opening> earliest(const Demand& demand, Window window, Seconds limit) const;
    bool has_room_for(const Allocation& allocation, const Window& window) const;

private:
    Tiers tier_on(std::uint32_t node, Tiers tier) const;
    void hold_licenses(const NodeAllocation& first, Hold hold);
    std::optional<GpuJobTotals> totals_to_pack_by(const Demand& demand, const Window& window) const;
    std::optional<Allocation> fit_on_nodes(const Demand& demand, const Window& window) const;
    std::optional<Opening> earliest_on_nodes(const Demand& demand, Window window,
                                             Seconds limit) const;

    std::vector<Lane> lanes_;
    LicensePool licenses_;
    std::unordered_set<JobId> with_shares_;  // the owners of the holds that have a share
    std::map<People, Tiers> bits_of_owners_;
    Tiers all_owners_ = 0;
    std::unordered_map<std::string, std::uint32_t> positions_;
    std::unordered_map<JobId, NodeIndices> places_;
};

}  // namespace berth::scheduler
