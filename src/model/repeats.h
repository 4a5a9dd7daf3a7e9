// What --retry, --continue and --service mean for one run of a job.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>

#include "model/job.h"

namespace berth {

// Before a retry, or the restart of a service.
constexpr Seconds kLongestPause{300};

enum class Repeat : std::uint8_t { none, retry, continuation, restart };

// A job with --continue that has chosen no signal gets this one, when a fifth of its time is left,
// or else five minutes.
constexpr int kDefaultWarning = SIGUSR1;

// The signal that this run gets before its time limit.
std::optional<Warning> warning_for_run(const JobSpec& spec, const Job& job);

// Whether the job has asked to run again after a run with this outcome.
Repeat repeat_after(const Repeats& repeats, const Job& job, const Outcome& outcome);
// Whether the last run that --continue allows has answered its warning by requeueing the job.
bool overruns_continuations(const Repeats& repeats, const Job& job, const Outcome& outcome);
// Counts the repeat, and sets the pause before the next run. The job still has its last attempt.
void count_repeat(Repeat repeat, Job& job, Instant now);

// "retry 2 of 3", for a job whose latest repeat was of that kind.
std::string describe_repeat(Repeat repeat, const Repeats& repeats, const Job& job);
// When the job runs again: "3 times if it fails". Empty if it has not asked to.
std::string describe(const Repeats& repeats);

// Where the job has written so far. For a job that repeats, that is all its runs' output. For one
// that was requeued and then ended before it ran again, it is that of the last run that it had.
std::optional<Logs> logs_so_far(const Job& job);
// The node that has written those last. Empty if the job has never run.
std::string latest_first_node(const Job& job);

}  // namespace berth
