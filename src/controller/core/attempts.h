// One attempt at a job, across its nodes.
//
// The attempt has a part on each node, and each part passes through these stages:
//
//   unsent --Launch--> launched --the node reports--> ready --Stop--> stopping --outcome--> ended
//
// Part 0 runs the script, and is launched only when every other part is ready, so the script never
// finds a node whose prolog has yet to pass. When any part ends, the attempt gets an `ending` and
// the other parts are stopped. Only when the last has ended is the job billed, and then finished or
// put back in the queue. So a job never runs in two places.
//
// Events change the parts and then call advance(), which works out from their stages what to send.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

// Sends the orders that are due, and saves the job. Orders may be repeated, so this is always safe.
void advance(State& state, Job job, Instant now);
// Notes a part's outcome in `job`, which must then be passed to advance().
void end_part(Job& job, std::size_t part, const Outcome& outcome);
// Ends the node's parts, which can no longer be running though the node has not said so. With a
// `silence`, only the parts whose leases that much silence has outlasted.
void give_up_parts_on(State& state, const std::string& node, std::string_view why, Instant now,
                      std::optional<Millis> silence = {});
void cancel_pending(State& state, Job job, std::string why, Instant now, const std::string& by = {},
                    Cause cause = Cause::cancelled);

// Saves a running job, and tells its nodes its time limit, its notice and whether it is suspended.
void adjust(State& state, Job job);
void send_adjustment(State& state, const Job& job, const std::string& node);

// Completes the view in a Launch order. Empty if the attempt is over already.
std::optional<JobView> with_allocation(const State& state, JobView launched);

Stop stop_order(const Job& job);
bool is_being_requeued(const Job& job);
// What the job holds on the nodes whose parts have not ended.
Allocation held_allocation(const Job& job);

// accounting.cpp
void bill(State& state, const Job& job, Instant ended);

}  // namespace berth::controller
