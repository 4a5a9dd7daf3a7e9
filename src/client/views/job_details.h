// One job, field by field.
#pragma once

#include <string>
#include <vector>

#include "client/views/array_report.h"
#include "dialects/common/draft.h"
#include "model/job.h"
#include "os/diagnostic.h"

namespace berth::views {

// What `berth show` prints for a job, or for the tasks of one array. Of a long array it lists only
// a thousand tasks.
class JobDetails {
public:
    void add(JobView task);
    // `report` is about all the tasks that have been added.
    std::string render(const ArrayReport& report, Palette palette) const;

private:
    std::vector<JobView> tasks_;
    std::size_t left_out_ = 0;
};

// What `berth inspect` prints for a job that has not been submitted.
std::string describe_request(const Draft& draft, const Script& script, Palette palette);

}  // namespace berth::views
