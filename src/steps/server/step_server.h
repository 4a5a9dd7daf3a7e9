// Serves a job's door on one node. It describes the job, keeps the book of its steps, starts a
// shepherd for each, and ends an interactive job once no client holds it.
#pragma once

#include "os/fd.h"
#include "steps/server/job_environment.h"

namespace berth::steps {

// The supervisor sends Answers for every visitor, the last a JobEnding. It is sent a Report when
// the session is over.
void run_step_server(const JobEnvironment& job_environment, const Fd& step_socket, Fd supervisor);

}  // namespace berth::steps
