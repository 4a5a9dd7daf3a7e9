// Names the jobs whose nodes find them deadlocked, and restarts those that ask for it.
// node/agent/hang_watch.h says how a node can tell.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

// Call it when a node has said what the job is doing.
void judge_hang(State& state, JobId id, Instant now);

}  // namespace berth::controller
