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
    std::size_t weight() const { return spots_.size() * sizeof(Spot); }

private:
    struct Spot {
        JobId job = 0;
        int place = 0;
        int queue_length = 0;
        std::optional<Forecast> forecast;
    };

    // With `only`, it looks no further ahead than those jobs need.
    static std::vector<Spot> find_spots(const Schedule& schedule,
                                        const scheduler::Situation& situation,
                                        const std::set<JobId>* only);
    void add_places(const State& state, const scheduler::Situation& situation,
                    std::vector<JobView>& page, bool is_last);

    bool forecasts_;
    bool explains_;
    int explained_ = 0;
    bool has_spots_ = false;
    std::vector<Spot> spots_;  // by job, as they were at the first page that needed one
};

// With `submission` in the place of the waiting job that has its id, if there is one.
std::optional<Allocation> would_start(State& state, const Submission& submission, Instant now);

// reasons.cpp
// Fills in the reasons, shortages and holders.
void find_reasons(State& state, Explanation& explanation, Instant now);

// remedies.cpp
std::vector<Remedy> find_remedies(State& state, const Caller& caller, const Submission& submission,
                                  Instant now);

// changes.cpp
// As it would be admitted. Fails as the change would.
Submission after_change(const State& state, const Caller& caller, const Submission& before,
                        const JobChange& change);

}  // namespace berth::controller
