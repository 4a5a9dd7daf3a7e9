// Serves a job's step socket on one node. It describes the job, divides it among its steps, starts
// a shepherd for each, and ends an interactive job once no client holds it.
#pragma once

#include "os/fd.h"
#include "steps/server/job_environment.h"

namespace berth::steps {

// The supervisor sends Answers for every client, and the last is a JobEnding. It is sent a Report
// when the session is over.
void run_step_server(const JobEnvironment& job_environment, const Fd& step_socket, Fd supervisor);

}  // namespace berth::steps
