// What the controller makes of the GPU faults that nodes report.
//
// A node reports what its driver says at present. The controller adds what must outlast an agent: a
// GPU that has vanished, a fault that only a reboot clears, and a card that keeps failing. The
// reports come in through node_changed(), which controller.h declares.
#pragma once

#include <string>

#include "controller/core/state.h"

namespace berth::controller {

// Stops the job if a GPU that it was using on that node is lost. Returns whether it did.
bool stop_if_gpu_is_lost(State& state, JobId id, std::size_t part, Instant now);
// Call this as a part ends. If one of its GPUs has just failed, that is noted in the attempt.
void note_gpu_fault(const State& state, Job& job, std::size_t part, const Outcome& outcome);

// A reboot resets the cards.
void drop_gpu_faults_after_reboot(Node& node);
// An operator has resumed the node, and so vouches for its cards.
void return_gpus_to_service(Node& node);

}  // namespace berth::controller
