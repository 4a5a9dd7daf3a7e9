// The parts of a job's wrapper on Slurm that give it its snapshot, its health check, and its
// retries, continuations and restarts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/remote/job_wrapper.h"
#include "model/job_spec.h"

namespace berth::remote {

// None if the job needs none. `state_folder` is the user's at the site, which the nodes must share.
std::vector<WrapperPart> run_parts(const JobSpec& spec, std::string_view script,
                                   const std::string& state_folder);

}  // namespace berth::remote
