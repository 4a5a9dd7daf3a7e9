// Jobs that wait for other jobs. Each condition keeps a running count of its target's tasks.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

// The spec's dependency, with names and the ids of single tasks turned into references to
// submissions. Refuses unknown jobs.
Dependency resolve(State& state, const JobSpec& spec, uid_t owner, Instant now);
// Refuses a dependency that leads back to `job`.
void refuse_circle(const State& state, JobId job, const Dependency& dependency);

void start_waiting(State& state, Entry& entry);
void stop_waiting(State& state, Entry& entry);
void tell_dependents(State& state, const Job& changed);
// Adds the job to the counts of the conditions on it, or with a `sign` of -1 takes it out.
void count_for_dependents(State& state, const Job& job, int sign);
// Judges the conditions afresh: a requeue may undo a verdict.
void reconsider(State& state, Entry& entry);

}  // namespace berth::controller
