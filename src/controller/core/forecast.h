// What lies ahead for a waiting job. Listings, --test-only and `berth why` all draw on this.
#pragma once

#include "controller/core/access.h"
#include "controller/core/state.h"

namespace berth::controller {

// forecast.cpp
// Adds pending jobs' priorities, and the forecasts and reasons that a filter asks for, to each page
// of one listing.
class Forecaster {
public:
    explicit Forecaster(const JobFilter& filter)
        : forecasts_(filter.forecast), explains_(filter.reasons) {}

    void add(State& state, std::vector<JobView>& views, Instant now, bool is_last = true);
    std::size_t weight() const { return places_.size() * sizeof(QueuePlace); }

private:
    struct QueuePlace {
        JobId job = 0;
        int place = 0;
        int queue_length = 0;
        std::optional<Forecast> forecast;
    };

    // With `only`, the forecast goes no further down the queue than those jobs need.
    static std::vector<QueuePlace> find_places(const Schedule& schedule,
                                               const scheduler::Situation& situation,
                                               const std::set<JobId>* only);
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
