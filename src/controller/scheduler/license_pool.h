// The cluster's licences over time. It is to licences what a Lane is to one node.
//
// A licence that the site does not declare, or no longer does, is never short.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "controller/scheduler/hold.h"

namespace berth::scheduler {

class LicensePool {
public:
    LicensePool() = default;
    explicit LicensePool(Counts totals) : totals_(std::move(totals)) {}

    void add(const Hold& hold);
    void remove(JobId owner);
    void evict(JobId job, Instant by);

    const Counts& totals() const { return totals_; }
    const std::vector<Hold>& holds() const { return holds_; }
    // The fewest of the licence that are free at any moment of the window.
    std::int64_t free_in(const std::string& license, const Window& window) const;
    bool has_room_for(const Counts& wanted, const Window& window) const;
    // The first time, from `window.start` on, from which the licences stay free for `limit`. Empty
    // if the site has too few.
    std::optional<Instant> earliest(const Counts& wanted, Window window, Seconds limit) const;
    // Whether some licence is free at present, but too few of it.
    bool has_idle_part_of(const Counts& wanted) const;
    // The running jobs that must go for the licences to be free, the cheapest first.
    std::vector<JobId> victims_for(const Counts& wanted, const Window& window) const;

private:
    struct Step {
        Instant from;
        Instant until;
        std::int64_t free = 0;
    };

    // Leaves out the holds of the tiers in `overlooked`.
    const std::vector<Step>& steps_of(const std::string& license, Tiers overlooked) const;

    Counts totals_;
    std::vector<Hold> holds_;
    // What steps_of() has worked out since the holds last changed.
    mutable std::map<std::pair<std::string, Tiers>, std::vector<Step>> known_steps_;
};

}  // namespace berth::scheduler
