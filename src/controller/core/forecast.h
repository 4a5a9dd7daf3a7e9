// What lies ahead for a waiting job. Listings, --test-only and `berth why` all draw on this.
#pragma once

#include "controller/core/access.h"
#include "controller/core/state.h"
#include "controller/scheduler/forecast.h"

namespace berth::controller {

// forecast.cpp
struct QueuePlace {
    JobId job = 0;  // as the backlog knows it
    int place = 0;
    int queue_length = 0;
    std::optional<Forecast> forecast;
    std::optional<Instant> likely_start;
};

// The jobs that are in line, in the order of their turns. With `only`, the forecast goes no further
// down the queue than those jobs need.
std::vector<QueuePlace> find_places(const Schedule& schedule, const scheduler::Situation& situation,
                                    const std::set<JobId>* only,
                                    const scheduler::TakeSlot& take_slot = {});
// Whether a job that waits for this reason has a place in the queue.
bool is_in_line(Wait wait);
// When the start time or the pause of a pending job is over; empty if it has neither.
std::optional<Instant> opening_time(const Job& job, const Entry& entry);

// Adds pending jobs' priorities, and the forecasts and reasons that a filter asks for, to each page
// of one listing.
class Forecaster {
public:
    explicit Forecaster(const JobFilter& filter)
        : forecasts_(filter.forecast), explains_(filter.reasons) {}

    void add(State& state, std::vector<JobView>& views, Instant now, bool is_last = true);
    std::size_t weight() const { return places_.size() * sizeof(QueuePlace); }

private:
    void add_places(const State& state, const scheduler::Situation& situation,
                    std::vector<JobView>& page, bool is_last);

    bool forecasts_;
    bool explains_;
    int explained_ = 0;
    bool has_places_ = false;
    std::vector<QueuePlace> places_;  // sorted by job; worked out for the first page that needs any
};

// What the submission would get if a pass ran now. It takes the place of the waiting job that has
// its id, if there is one.
std::optional<Allocation> would_start(State& state, const Submission& submission, Instant now);

// reasons.cpp
// Fills in the reasons, shortages and holders.
void find_reasons(State& state, Explanation& explanation, Instant now);

// remedies.cpp
std::vector<Remedy> find_remedies(State& state, const Caller& caller, const Submission& submission,
                                  Instant now);

}  // namespace berth::controller
