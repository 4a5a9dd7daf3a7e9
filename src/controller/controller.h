// The cluster's state machine: each event is a function over the State. There is no clock,
// socket or file here. An event that is refused fails before it changes anything.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/state.h"
#include "model/requests.h"

namespace berth {

// submit.cpp
Receipt submit(State& state, const User& caller, const SubmitRequest& request, Instant now);

// actions.cpp
ActReply act(State& state, const ActRequest& request, Instant now);

// queries.cpp
std::vector<JobView> list_jobs(State& state, const JobFilter& filter);
std::vector<JobView> unfinished_jobs(const State& state, const JobRef& ref);
bool is_unfinished(const State& state, const JobRef& ref);
bool passes(const JobView& view, const JobFilter& filter);
ClusterView describe_cluster(const State& state);

// node_events.cpp
void node_joined(State& state, const Hello& hello, Instant now);
void node_changed(State& state, const std::string& node, const Hardware& hardware);
void node_reported(State& state, const std::string& node, const Report& report);
void node_left(State& state, const std::string& node);

// dispatch.cpp
// Starts what can start. Cheap if nothing has changed, so call it after any batch of events.
void dispatch(State& state, Instant now);
// When dispatch() has work again even if no event comes.
std::optional<Instant> next_wake(const State& state);
void send_launch(State& state, const Job& job);

}  // namespace berth
