// Ends a host's jobs in good order when systemd stops their unit. systemd would signal a job and
// its supervisor together, and a job that died first would count as killed, and not be requeued.
// So the supervisors are told first, and they end their jobs.
#pragma once

#include "config/layout/layout.h"

namespace berth {

// For the agent's unit as it stops. At a shutdown it ends the jobs while the agent can still tell
// the controller, so that they start elsewhere at once. At any other time it does nothing.
void end_jobs_if_shutting_down(const Home& home);
// For the jobs' unit as it stops.
void end_jobs_of_unit(const Home& home);

}  // namespace berth
