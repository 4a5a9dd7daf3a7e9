// Jobs that wait for other jobs. Each condition keeps a running count of its target's tasks, and
// is never judged again once it is decided.
#pragma once

#include "controller/state.h"

namespace berth {

// Turns names, and the ids of single tasks, into references to submissions. Refuses unknown jobs.
Dependency resolve(State& state, const Dependency& dependency, uid_t owner, Instant now);

void start_waiting(State& state, Entry& entry);
void stop_waiting(State& state, const Entry& entry);
void tell_dependents(State& state, const Job& changed);
// Adds the job to the counts of the conditions on it, or with a `sign` of -1 takes it out.
void count_for_dependents(State& state, const Job& job, int sign);
// Judges the conditions that are still open.
void reconsider(State& state, Entry& entry);

}  // namespace berth
