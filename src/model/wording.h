// How a job stands or has ended, in plain words, for listings and for mail.
#pragma once

#include <string>

#include "model/job.h"

namespace berth {

// For a finished job, to follow "job 12 ": "exited with code 3", "reached its time limit of 2h".
std::string describe_ending(const JobView& view);
// Why the job is pending. For a dependency, the text names the job that is waited for.
std::string explain_wait(const JobView& view);

// "14:30 (in 2h)", with the date unless it is today.
std::string describe_moment(Instant moment, Instant now);

}  // namespace berth
