// IBM LSF's dialect, as of 10.1.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialect/dialect.h"
#include "dialect/runtime.h"
#include "model/requests.h"
#include "options/parser.h"

namespace berth::lsf {

constexpr std::string_view kVersionLine = "IBM Spectrum LSF 10.1.0.0, as spoken by berth\n";

// options.cpp
const Grammar& bsub_grammar();
const Grammar& bjobs_grammar();
const Grammar& bkill_grammar();
const Grammar& blaunch_grammar();

// request.cpp, with the help of resources.cpp and dependency.cpp
const Conventions& conventions();
void read_resources(const LsfHabits& habits, Draft& draft);
Dependency parse_dependency(std::string_view text);
// The line of sh that bsub's operands stand for.
std::string command_line(const Strings& operands);

// runtime.cpp
Runtime runtime(const Launch& launch, const Surroundings& surroundings);
std::string ending_notice(Cause cause);

// replies.cpp
// "12" or "12[3]".
std::string job_id(const JobRef& job);
// With a task's index after it.
std::string job_name(const JobView& view);
std::string submission_reply(const Receipt& receipt, bool queue_was_named);
// What `bsub -K` returns for this job.
int wait_status(const Job& job);
// `error.subject` is the job's id, where the error is about one.
Refusal refusal(std::string_view command, const Error& error);

// listing.cpp
JobFilter bjobs_filter(const CommandLine& line, const std::string& me, Instant now);
// The filters that bjobs and bkill share.
JobFilter common_filter(const CommandLine& line, const std::string& me);
// Empty if no job is to be shown.
std::string bjobs_listing(const std::vector<JobView>& jobs, const Settings& settings, Instant now);
std::string nothing_found(const Settings& settings);

}  // namespace berth::lsf
