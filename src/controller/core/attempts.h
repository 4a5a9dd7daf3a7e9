// One attempt at a job, across its nodes. The other nodes get their parts first, and the script
// starts once all are ready. When any part ends the rest are stopped, and the job's fate is settled
// only after the last has ended, so it never runs in two places.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

// Sends what is due, and saves the job. Orders may be repeated, so this is always safe.
void advance(State& state, Job job, Instant now);
Stop stop_order(const Job& job);
bool is_being_requeued(const Job& job);
// Saves a running job, and tells its nodes its time limit and whether it is suspended.
void adjust(State& state, Job job);
void send_adjustment(State& state, const Job& job, const std::string& node);
void cancel_pending(State& state, Job job, std::string why, Instant now);
// The shares of the parts that have not ended.
Allocation held_allocation(const Job& job);
// books.cpp
void bill(State& state, const Job& job, Instant ended);
void end_part(Job& job, std::size_t part, const Outcome& outcome);
// The node's parts can no longer be running, though it has not said so.
void give_up_parts_on(State& state, const std::string& node, std::string_view why, Instant now,
                      std::optional<Millis> silence = {});

}  // namespace berth::controller
