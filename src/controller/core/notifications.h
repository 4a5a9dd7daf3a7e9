// Decides which notifications a job's progress calls for, and adds them to the ledger.
//
// However many tasks an array has, it sends news of its first start, its first failure, its first
// idle task and its end.
#pragma once

#include <string>

#include "controller/core/state.h"

namespace berth::controller {

// Call it when the job's state has just changed, and has been counted. A job that has gone back to
// the queue has not ended, and gives no news.
void notify_of_new_state(State& state, const Job& job, Instant now);
void notify_of_idleness(State& state, const Job& job, const std::string& finding, Instant now);

}  // namespace berth::controller
