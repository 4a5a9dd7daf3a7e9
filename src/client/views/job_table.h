// The table of jobs that berth's own commands print.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/job.h"
#include "os/diagnostic.h"

namespace berth::views {

struct SiteJobs {
    std::string site;  // empty where only one site is listed
    std::vector<JobView> jobs;
    std::string problem;  // why the site gave no listing
};

enum class ArrayRows : std::uint8_t { each_task, one };

std::string job_table(const std::vector<SiteJobs>& sites, Palette palette,
                      ArrayRows rows = ArrayRows::each_task);
// The jobs that wait for an operator, with the rules that hold each.
std::string approval_table(const std::vector<JobView>& jobs, Palette palette);

}  // namespace berth::views
