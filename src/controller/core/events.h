// Puts what happens to jobs into the record of events, and reads that record. The State itself
// records what happens to nodes.
#pragma once

#include <limits>
#include <vector>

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

// Searches back from the latest event, a bounded piece at a time, until it has a hundred.
class LatestEvents {
public:
    LatestEvents(State& state, Caller caller, const LatestEventsRequest& request);

    // Returns whether the search must go on.
    bool go_on(State& state);
    // Fails if the filter names a job or a node of which nothing is known.
    EventPage take_page(State& state);

private:
    Caller caller_;
    EventFilter filter_;
    std::int64_t after_;
    std::int64_t before_ = std::numeric_limits<std::int64_t>::max();
    std::vector<Event> found_;  // latest first
};

}  // namespace berth::controller
