// One attempt at a job, across its nodes. The other nodes get their parts first, and the script
// starts once all are ready. When any part ends the rest are stopped, and the job's fate is settled
// only after the last has ended, so it never runs in two places.
#pragma once

#include "controller/state.h"

namespace berth {

// Sends what is due, and saves the job. Orders may be repeated, so this is always safe.
void advance(State& state, Job job, Instant now);
// The shares of the parts that have not ended.
Allocation held_shares(const Job& job);
void end_part(Job& job, std::size_t part, const Outcome& outcome);
// The node's parts can no longer be running, though it has not said so.
void give_up_parts_on(State& state, const std::string& node, std::string_view why, Instant now,
                      std::optional<Millis> silence = {});

}  // namespace berth
