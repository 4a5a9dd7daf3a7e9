// Jobs that wait for other jobs. A condition is judged again only when its own target changes,
// and never once it is decided.
#pragma once

#include "controller/state.h"

namespace berth {

// Turns names, and the ids of single tasks, into references to submissions. Refuses unknown jobs.
Dependency resolve(State& state, const Dependency& dependency, uid_t owner, Instant now);

void start_waiting(State& state, Entry& entry);
void stop_waiting(State& state, const Entry& entry);
void tell_dependents(State& state, const Job& changed);
// Judges the conditions on `changed`, or every open one if it is null.
void reconsider(State& state, Entry& entry, const Job* changed);

}  // namespace berth
