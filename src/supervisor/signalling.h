// Sends signals to a job's processes: all those below the supervisor, and any others in its fence,
// such as a login that was put there.
#pragma once

#include "confine/fence.h"
#include "model/job_spec.h"

namespace berth {

void signal_job(const Fence& fence, pid_t script, int number, SignalTarget target);
// Like signal_job for everything, but reaches a child that is just being started, and a stopped
// one.
void ask_job_to_end(const Fence& fence, int number);
// The relay may be spared, so that it can pass on the job's last words.
void kill_job(const Fence& fence, bool spare_relay);

}  // namespace berth
