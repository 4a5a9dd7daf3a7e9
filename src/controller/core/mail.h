// Decides what mail a job's progress calls for.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

// Call it when the job's state has just changed, and has been counted.
void queue_mail(State& state, const Job& job, bool was_requeued);

}  // namespace berth::controller
