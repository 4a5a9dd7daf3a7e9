// The table of jobs that berth's own commands print.
#pragma once

#include <string>
#include <vector>

#include "model/job.h"

namespace berth {

struct SiteJobs {
    std::string site;  // empty where there is only one
    std::vector<JobView> jobs;
    std::string problem;  // why it gave none
};

std::string job_table(const std::vector<SiteJobs>& sites);

}  // namespace berth
