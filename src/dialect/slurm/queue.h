// squeue and scancel: their options, and squeue's listing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialect/dialect.h"
#include "model/requests.h"
#include "options/parser.h"

namespace berth::slurm {

const Grammar& squeue_grammar();
const Grammar& scancel_grammar();

// `me` is the caller's user name.
JobFilter squeue_filter(const CommandLine& line, const std::string& me, Instant now);
// Whether the listing shows this job, which the filter let through.
bool is_listed(const JobView& view, const Settings& settings);
ActRequest scancel_request(const CommandLine& line, const std::string& me);
Refusal queue_refusal(std::string_view command, const Error& error);

std::string squeue_listing(const std::vector<JobView>& jobs, const Settings& settings,
                           const Environment& environment, Instant now);

struct StateName {
    JobState state;
    std::string_view name;
    std::string_view code;
};
const StateName& state_name(JobState state);

}  // namespace berth::slurm
