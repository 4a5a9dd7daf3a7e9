// Finds room for one candidate at a time, and writes the result into a plan. pass.cpp decides in
// which order.
//
// Each start and booking is held in the calendar under a negative id, so that later candidates see
// it. finish() releases those holds, since the caller adds the jobs that really start.
#pragma once

#include <cstdint>
#include <map>

#include "controller/scheduler/plan.h"

namespace berth::scheduler {

// An early start may put a booked job off until that job has waited so long.
inline Seconds longest_wait_behind_early_start(const Scheduling& policy) {
    return 3 * policy.overdue;
}

class Planner {
public:
    enum class Result : std::uint8_t {
        served,  // one task has started, or other jobs are giving way to it
        no_room,
        over_limit,
    };

    Planner(const Backlog& backlog, Calendar& calendar, const Situation& situation,
            int most_starts);

    bool may_start_more() const { return starts_left_ > 0; }
    std::size_t booking_count() const { return plan_.bookings.size(); }
    // Whether the licences alone would keep the candidate from starting now.
    bool lacks_licenses(const Candidate& candidate) const;
    // The candidate's tasks that this pass has yet to serve.
    int tasks_left(const Candidate& candidate) const;
    // Whether the limits and budgets have room for one more task.
    bool is_allowed(const Candidate& candidate) const;
    // What is left to each limit group, for checking many candidates quickly.
    std::vector<Allowance> allowance_by_group() const;
    // Whether there has come to be less room since the last call.
    bool take_narrowing();

    Result serve(const Candidate& candidate, bool is_overdue);
    // Books the candidate's earliest start. `booking` is the one that it had before, or a new one.
    // Returns false if the nodes in service will never have room.
    bool book(const Candidate& candidate, Booking booking);
    // Holds the opening without adding a booking to the plan. Returns the hold's id.
    JobId reserve_slot(const Candidate& candidate, const Opening& opening);
    std::size_t start_count() const { return plan_.starts.size(); }
    void ask_for_another_pass() { plan_.is_complete = false; }

    Plan finish();

private:
    // A booking's hold, as an early start must see it.
    struct Slot {
        JobId job = 0;
        Strings nodes;
        Instant start;
        Instant latest_start;  // to which an early start may put it off
        float points = 0;
    };

    Window window_for(const Candidate& candidate, Instant start) const;
    bool is_allowed(const Candidate& candidate, std::int64_t gpu_thousandths) const;
    bool draw_allowance(const Candidate& candidate, const Allocation& allocation);

    Result try_to_start(const Candidate& candidate, bool is_overdue);
    Result try_to_start_early(const Candidate& candidate, bool is_overdue);
    std::optional<Instant> first_slot_put_off(const Candidate& candidate,
                                              const Allocation& allocation) const;
    bool try_other_queues(const Candidate& candidate);
    Result try_to_preempt(const Candidate& candidate);
    void evict(const std::vector<JobId>& victims, JobId for_job);
    void start(const Candidate& candidate, Allocation allocation, bool is_overdue);
    void make_license_bookings_firm();
    void add_booking(const Candidate& candidate, Booking booking);

    const Backlog& backlog_;
    Calendar& calendar_;
    const Situation& situation_;
    Instant now_;
    Allowances allowances_;
    int starts_left_;

    Plan plan_;
    std::map<JobId, int> served_;  // by job, how many tasks
    std::vector<Slot> slots_;
    JobId last_hold_ = 0;
    bool is_narrower_ = false;
};

}  // namespace berth::scheduler
