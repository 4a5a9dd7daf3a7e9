// One job, field by field.
#pragma once

#include <string>
#include <vector>

#include "dialects/common/draft.h"
#include "model/job.h"
#include "os/diagnostic.h"

namespace berth::views {

// What `berth show` prints for a job, or for the tasks of one array.
std::string describe_job(const std::vector<JobView>& tasks, Palette palette);
// What `berth inspect` prints for a job that has not been submitted.
std::string describe_request(const Draft& draft, const Script& script, Palette palette);

}  // namespace berth::views
