// Settles whom a job notifies, which takes the submitter's files.
#pragma once

#include "model/finding.h"
#include "model/job_spec.h"

namespace berth::operations {

// Gives a batch job that names no targets the user's default, and puts the targets in each @FILE in
// its place. A default that cannot be read adds to `findings`, and the job goes on without it.
void settle_notify_targets(JobSpec& spec, Payload& payload, Findings& findings);
// What a value of --notify stands for: itself, or the lines of its @FILE.
Strings notify_values(const std::string& value);

}  // namespace berth::operations
