// One job, field by field.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dialects/common/draft.h"
#include "model/job.h"
#include "os/diagnostic.h"

namespace berth::views {

// What `berth show` prints for a job, or for the tasks of one array. Of a long array it keeps the
// counts by state, and only a thousand tasks.
class JobDetails {
public:
    void add(JobView task);
    bool empty() const { return counts_.empty(); }
    std::string render(Palette palette) const;

private:
    std::vector<JobView> tasks_;
    std::map<std::string, int> counts_;  // of tasks, by state
    std::size_t left_out_ = 0;
};

// What `berth inspect` prints for a job that has not been submitted.
std::string describe_request(const Draft& draft, const Script& script, Palette palette);

}  // namespace berth::views
