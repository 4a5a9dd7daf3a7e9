// Runs one step on one node, for the client at the other end of a connection. The step dies with
// its client, unless it is the session's, which waits for the next client.
#pragma once

#include "steps/io/connection.h"
#include "steps/server/job_environment.h"

namespace berth::steps {

// Later connections for the step come through `step_server`, which closes when the job is ending.
void run_shepherd(const JobEnvironment& job_environment, const Start& start, Connection client,
                  Fd step_server);

}  // namespace berth::steps
