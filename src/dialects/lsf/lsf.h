// IBM LSF's dialect, as of 10.1.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/dialect.h"
#include "dialects/common/runtime.h"
#include "dialects/options/parser.h"
#include "protocol/messages/requests.h"

namespace berth::lsf {

constexpr std::string_view kVersionLine = "IBM Spectrum LSF 10.1.0.0, as spoken by berth\n";

constexpr auto kHelpOptions = std::to_array<Option>({
    {"h", 0, "", "show this help"},
    {"V", 0, "", "show the version of LSF that berth follows"},
    alias("help", "h"),
    alias("version", "V"),
});

// options.cpp
extern const Grammar kBsub;
extern const Grammar kBlaunch;

// control_options.cpp
extern const Grammar kBjobs;
extern const Grammar kBhist;
extern const Grammar kBstat;
extern const Grammar kBpeek;
extern const Grammar kBkill;
extern const Grammar kBstop;
extern const Grammar kBresume;
extern const Grammar kBrequeue;
extern const Grammar kBmod;
extern const Grammar kBswitch;
extern const Grammar kBqueues;
extern const Grammar kBhosts;
extern const Grammar kNodestat;
extern const Grammar kLsid;
extern const Grammar kLshosts;
extern const Grammar kBparams;
extern const Grammar kBtop;
extern const Grammar kBbot;

// modification.cpp
JobChange job_change(const Settings& settings, const JobView& view, const Origin& origin);

// request.cpp, with the help of resources.cpp, dependency.cpp and execution.cpp
//
// A job's labels have the values of these options as they were typed, under keys such as "-R".
constexpr auto kResourceLabels =
    std::to_array<std::string_view>({"n", "nnodes", "R", "gpu", "M", "m", "x"});
constexpr auto kOtherLabels = std::to_array<std::string_view>({"g", "G", "app", "sla", "Lp", "sp"});
std::string label_of(const JobSpec& spec, std::string_view option);
Seconds parse_minutes(std::string_view text);
// Reads the limits, the files to copy, the commands around the job and the codes that requeue it.
void read_execution(const Origin& origin, Draft& draft);
// The sections of `newer`, after those of `older` that `newer` does not have.
std::string merged_requirements(std::string_view older, std::string_view newer);
const Conventions& conventions();
void read_resources(const LsfHabits& habits, Draft& draft);
Dependency parse_dependency(std::string_view text);
// The line of sh that bsub's operands stand for.
std::string command_line(const Strings& operands);

// runtime.cpp
Runtime runtime(const Launch& launch, const Surroundings& surroundings);
std::string ending_notice(Cause cause, EndReason reason = EndReason::none);
// An lsf.conf, from which tools learn what memory numbers mean.
std::string configuration(const LsfHabits& habits);

// replies.cpp
// "12" or "12[3]".
std::string job_id(const JobRef& job);
// The job's name, with a task's index after it.
std::string job_name(const JobView& view);
std::string submission_reply(const Receipt& receipt, bool queue_was_named);
// What `bsub -K` returns for this job.
int wait_status(const Job& job);
// Names the job as LSF does, if the error is about it.
Error about(Error error, const JobRef& job);
// `error.subject` is the job's id, where the error is about one.
Refusal refusal(std::string_view command, const Error& error);

// history.cpp
std::string job_report(const JobView& view, std::string_view cluster, std::string_view script);

}  // namespace berth::lsf
