// Checks a dependency as it is submitted. state_dependencies.cpp then follows it.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

inline bool has_target(const Condition& condition) {
    return condition.milestone != Milestone::namesakes_ended &&
           condition.milestone != Milestone::appointed;
}

// The spec's dependency, with names and the ids of single tasks turned into references to
// submissions. Refuses unknown jobs.
Dependency resolve(State& state, const JobSpec& spec, uid_t owner, Instant now);
// Refuses a submission that would wait for itself, through conditions or through a singleton's
// earlier namesakes. It is new, changed or requeued. `followers` are about to wait for it too.
void refuse_circle(const State& state, const Submission& submission,
                   const std::set<JobId>& followers = {});

}  // namespace berth::controller
