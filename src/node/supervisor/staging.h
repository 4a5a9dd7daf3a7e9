// The work around a job's script that Staging asks for. All of it runs on the job's first node, in
// processes of the job, as its owner.
//
//   before   make the private folders, copy files in, run the pre-command
//   after    move what the job wrote in its snapshot to the project, copy files out, run the
//            post-command, remove the copies, the logs and the sandbox
//
// A file is removed only if it is a copy. If any copy out fails, the sandbox stays, so that no
// result is lost.
#pragma once

#include "base/error.h"
#include "steps/server/job_environment.h"

namespace berth::node {

// The pre-command has failed in a way that is worth another try.
class PreCommandFailure : public Failure {
public:
    using Failure::Failure;
};

void make_private_folders(const Runtime& runtime);
// Fails if a copy or the pre-command does.
void stage_in(const steps::JobEnvironment& job);

bool has_stage_out(const JobSpec& spec);
// Goes on after a failure, which it writes to standard error.
void stage_out(const steps::JobEnvironment& job, const Outcome& outcome, const Logs& logs);

}  // namespace berth::node
