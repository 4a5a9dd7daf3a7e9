// What a waiting job's request becomes under a change.
//
// The change is made to the request as its owner made it, and the result is admitted as a new
// submission would be. So the job gets the defaults, limits and rules of what it now asks for, and
// keeps nothing that it owed only to the old request.
#pragma once

#include "controller/core/access.h"
#include "controller/core/state.h"

namespace berth::controller {

struct Readmission {
    Submission submission;
    Findings news;  // the findings that the change has caused, which `submission` does not have yet
};

// Fails as the change would. The new dependency, if there is one, is still to be resolved.
Readmission after_change(const State& state, const Caller& caller, const Submission& before,
                         const JobChange& change);

}  // namespace berth::controller
