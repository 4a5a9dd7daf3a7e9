// One node over time: what running jobs hold, what waiting jobs have booked, and when the node is
// reserved.
//
// A lane keeps its holds, and from them a list of steps. Each step gives the node's use until the
// next step. What is free during a window is the capacity, less the highest use of any step within
// the window:
//
//   GPUs  4 |AAAAAA          booked
//         2 |BBBBBBBBBBBB    booked
//           +------+-----+---+--------> time
//   steps   now    1     2   3
#pragma once

#include <bitset>
#include <memory>
#include <vector>

#include "controller/scheduler/need.h"
#include "controller/scheduler/placement.h"
#include "model/job_ref.h"

namespace berth::scheduler {

// Before any real moment, so that a job that is past its limit still holds what it has.
constexpr Instant kPresent = Instant::min();
// When a job with no time limit is taken to end.
constexpr Instant kNever{std::chrono::sys_days{std::chrono::year{9000} / 1 / 1}};

// Kinds of job that may be made to give way: a bit for each QOS from the lowest bit up, these two,
// and below these a bit for each set of owners. Such a bit marks the jobs of everyone else.
using Tiers = std::uint64_t;
constexpr Tiers kGuestTier = Tiers{1} << 63U;
constexpr Tiers kLeavingTier = Tiers{1} << 62U;

using GpuSet = std::bitset<kMostGpusOnNode>;

// The time for which a job wants nodes, and what it may overlook on them.
struct Window {
    Instant start = kPresent;
    Instant end = Instant::max();
    bool shares_gpus = false;
    const Strings* reservations = nullptr;  // the reservations that the job may use
    Tiers evicts = 0;
};

struct Hold {
    JobId owner = 0;  // a job, or below zero a booking
    Instant from = kPresent;
    Instant until;
    Tiers tier = 0;
    Instant started;
    std::shared_ptr<const NodeAllocation> node_allocation;
    GpuSet gpus;  // by position on the node; add() fills it in
};

class Lane {
public:
    explicit Lane(const Node& node) : node_(&node) { refresh(); }

    // Reads the node's state again.
    void refresh();
    void add(Hold hold);
    void remove(JobId owner);
    // The job has been told to leave by that time.
    void evict(JobId job, Instant by);
    void close(const NodeReservation& reservation);

    const Node& node() const { return *node_; }
    const Amount& capacity() const { return capacity_; }
    const std::vector<Hold>& holds() const { return holds_; }
    Amount free_in(const Window& window) const {
        const bool is_usual =
            is_plain_ && window.start == kPresent && (window.evicts & tiers_) == 0;
        return is_usual ? free_now_ : amount_beside(use_in(window), window);
    }
    // The room's GPUs are in the order in which to take them.
    Room room_in(const Window& window) const;
    // The next moment at which the node may have more room; Instant::max() if there is none.
    Instant next_opening(Instant after) const;
    // The moments to come at which the node has less room than before.
    std::vector<Instant> narrowings() const;
    // The start of the first reservation that the job may not use.
    Instant open_until(const Strings* reservations) const;
    bool has_room_for(const NodeAllocation& node_allocation, const Window& window) const;
    // Whether part of the allocation is unused at present.
    bool has_idle_part_of(const NodeAllocation& node_allocation) const;
    // The running jobs that must go for the allocation to be free, the latest to start first.
    std::vector<JobId> victims_for(const NodeAllocation& node_allocation,
                                   const Window& window) const;

private:
    struct Use {
        Instant from = kPresent;
        int jobs = 0;
        int cpus = 0;
        Mib memory = 0;
        GpuSet gpus;
        GpuSet shared_gpus;

        void add(const Hold& hold);
    };
    struct Closure {
        Instant from;
        Instant until;
        std::string name;
    };

    GpuSet gpus_of(const NodeAllocation& node_allocation) const;
    void rebuild();
    void draw(const Hold& hold);
    std::size_t step_at(Instant moment) const;
    Use use_in(const Window& window) const;
    GpuSet gpus_beside(const Use& use, const Window& window) const;
    Amount amount_beside(const Use& use, const Window& window) const;

    Amount free_now_;
    bool is_plain_ = true;  // nothing is booked, reserved or shared
    Tiers tiers_ = 0;
    Amount capacity_;  // `cpus` is -1 if the node takes no jobs
    GpuSet usable_;
    const Node* node_;
    std::vector<Use> steps_;  // each lasts until the next
    std::vector<Hold> holds_;
    std::vector<Closure> closures_;
};

}  // namespace berth::scheduler
