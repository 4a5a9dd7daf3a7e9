// Puts what happens to jobs into the record of events, and reads that record. The State itself
// records what happens to nodes.
#pragma once

#include "controller/core/access.h"
#include "controller/core/state.h"

namespace berth::controller {

// With the job's owner and nodes. The job must be unfinished in the State.
Event event_about(const State& state, const Job& job, Event::Kind kind);
void record_submission(State& state, const Submission& submission);
// `before` and `after` are the job's request on either side of the change.
void record_change(State& state, const Job& job, const std::string& by, const JobSpec& before,
                   const JobSpec& after);
// `finished` is about to be saved.
void record_ending(State& state, const Job& finished, const std::string& by = {});

EventPage find_events(State& state, const Caller& caller, const EventsRequest& request);

}  // namespace berth::controller
