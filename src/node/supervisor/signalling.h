// Sends signals to a job's processes: all those below the supervisor, and any others in the job's
// cgroups, such as a login that was put there.
#pragma once

#include "node/cgroups/job_cgroup.h"
#include "os/fd.h"
#include "protocol/messages/orders.h"

namespace berth::node {

void signal_job(const JobCgroup& cgroup, pid_t script, int number, SignalTarget target);
// Signals only the processes that have a handler for it. Returns whether there was any.
bool signal_job_handlers(int number);
// Whether any process of the job has a handler for it. A launcher's counts, since it may pass the
// signal on to processes on other nodes.
bool job_has_handler(int number);
// Like signal_job() for every process, but also reaches a child that is just being started, and a
// process that is stopped.
void ask_job_to_end(const JobCgroup& cgroup, int number);
// Stops all the job's processes but berth's own helpers, or lets them go on.
void suspend_job(const JobCgroup& cgroup, bool suspended);
// berth's own helpers may be spared, so that they can pass on the job's last output.
void kill_job(const JobCgroup& cgroup, bool spare_helpers);

// For when the supervisor is dead. Returns whether all the job's processes have gone.
bool kill_by_traces(const Traces& traces);
// Starts a process that calls kill_by_traces() as soon as the returned descriptor closes, since a
// lease must hold even if the supervisor and the agent both die. Call this before becoming a
// subreaper.
Fd start_watchdog(const Traces& traces);

}  // namespace berth::node
