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
//
// While any hold has a share of a card or a countable resource, each step also has its Portions.
#pragma once

#include <vector>

#include "controller/scheduler/need.h"
#include "controller/scheduler/placement.h"
#include "controller/scheduler/portions.h"

namespace berth::scheduler {

// What the running jobs that have GPUs hold.
struct GpuJobTotals {
    std::int64_t thousandths = 0;  // of GPUs
    std::int64_t cpus = 0;
    Mib memory = 0;
    int shares = 0;  // the jobs that are held to a share

    void add(const NodeAllocation& node_allocation);
    void add(const GpuJobTotals& other);
};

// A GPU that a job could be given, or given a share of.
struct OpenCard {
    const Gpu* gpu = nullptr;
    Mib free = 0;
    SharingGroup group = kNoSharing;  // of the jobs that are on it
};

class Lane {
public:
    // `position` is the node's among all the nodes.
    Lane(const Node& node, std::uint32_t position) : position_(position), node_(&node) {
        refresh();
    }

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
    const GpuJobTotals& gpu_job_totals() const { return gpu_job_totals_; }
    Amount free_in(const Window& window) const {
        const bool is_usual = is_plain_ && window.start == kPresent &&
                              (window.evicts & tiers_) == 0 && window.extra == nullptr;
        return is_usual ? free_now_ : work_out_free(window);
    }
    std::vector<OpenCard> open_cards(const Window& window) const;
    std::int64_t count_left(const std::string& count, const Window& window) const {
        return portions_in(window).left_of(count, *node_);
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
    // The running jobs that must go for the allocation to be free, the cheapest first.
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
    void rebuild_portions();
    std::size_t step_at(Instant moment) const;
    Use use_in(const Window& window) const;
    GpuSet gpus_beside(const Use& use, const Window& window) const;
    Amount amount_beside(const Use& use, const Window& window) const;
    Amount work_out_free(const Window& window) const;
    Portions portions_in(const Window& window) const;
    GpuSet open_gpus(const Use& use, const Portions& portions, const Window& window) const;
    GpuSet suitable_gpus(const Window& window) const;
    std::vector<const Gpu*> ranked_gpus(const GpuSet& gpus, const Portions& portions,
                                        const Window& window) const;
    bool fits_beside(const Use& use, const Portions& portions,
                     const NodeAllocation& node_allocation, const Window& window) const;

    Amount free_now_;
    bool is_plain_ = true;  // nothing is booked, reserved or shared
    std::uint32_t position_;
    Tiers tiers_ = 0;
    Amount capacity_;  // `cpus` is -1 if the node takes no jobs
    GpuSet usable_;
    const Node* node_;
    std::vector<Use> steps_;  // each lasts until the next
    std::vector<Hold> holds_;
    std::vector<Closure> closures_;
    std::vector<Portions> portions_;  // for each step, or else empty
    GpuJobTotals gpu_job_totals_;
};

}  // namespace berth::scheduler
