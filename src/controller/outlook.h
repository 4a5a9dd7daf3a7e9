// What lies ahead for a waiting job. Listings, --test-only and `berth why` all draw on this.
#pragma once

#include "controller/access.h"
#include "controller/state.h"

namespace berth {

// forecast.cpp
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

}  // namespace berth
