// The two ways in which a running job loses its nodes to another: preemption, and being idle.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

// preemption.cpp
// Warns the victim. However the victim then ends, it is requeued, or cancelled if it must not run
// twice.
void ask_to_give_way(State& state, JobId victim, JobId for_job, Instant now);
void end_graces(State& state, Instant now);

// idleness.cpp
// Call it when a node has said what the job is doing.
void judge_idleness(State& state, JobId id, Instant now);
// Ends at most one idle job, so that the next idle job is judged by the jobs that are still waiting
// then.
void reclaim_idle_gpus(State& state, Instant now);

}  // namespace berth::controller
