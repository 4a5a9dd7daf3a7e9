// What came of running a history under some policies.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace berth {

struct PolicyResult {
    std::string policy;
    std::int64_t jobs = 0;     // that ran to their end
    std::int64_t refused = 0;  // or never started
    std::int64_t preemptions = 0;
    double mean_bounded_slowdown = 0;
    double mean_wait = 0;  // these are in seconds
    double median_wait = 0;
    double wait_of_95_percent = 0;
    double longest_wait = 0;
    double utilisation = 0;
    double fairness = 0;
    std::string first_refusal;
    // How far off the two starts were that `berth why` would have given, for a sample of the jobs
    // that had to wait. They are medians, in seconds.
    std::int64_t forecasts = 0;
    double worst_case_error = 0;
    double likely_error = 0;
};

struct ReplayReport {
    std::string machine;
    Strings notes;
    std::vector<PolicyResult> results;
};

}  // namespace berth
