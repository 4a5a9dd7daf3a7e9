// Takes back the jobs that began after the backup which the state was restored from.
//
// Each launch carries a record of the job, which the controller signs and the node keeps in its
// spool. After a restore, a node may list an attempt that the ledger never started:
//
//   agent                                  controller
//     | -- Hello, or a Report ---------------> |  the attempt is a stray, so the node gets no jobs
//     | <------------------------ FindRecord - |
//     | -- RecordFound: record and report ---> |  the job is adopted, and the report applied to it
//
// One node's record is enough for the whole job, so its GPUs are held on the nodes that have yet to
// connect. If the report has an outcome, the job is billed and ends in the same event.
//
// A record grows with the job's nodes, so only the first few of them, its keepers, are sent it. The
// others know only who those are. Such a node waits until the job has been adopted, or no keeper is
// left to hear from, and is then asked again. While no keeper is back, it waits for an hour.
//
// An attempt's number tells whether the ledger has lost it or given it up. The ledger can have
// given up only the numbers that it has itself given out. So a higher number is adopted, and any
// other is stopped. A restored job's next attempt skips a thousand numbers, to stay above all the
// lost ones.
//
// The record has no script and no environment, which may be large and hold secrets. So a job that
// was submitted after the backup can finish its run, but cannot run again.
#pragma once

#include <optional>
#include <string>

#include "controller/core/state.h"

namespace berth::controller {

// More attempts than a job is likely to have had between a backup and its restore.
constexpr int kAttemptsSkippedAfterRestore = 1000;

constexpr std::size_t kMostRecordKeepers = 8;
Strings record_keepers_of(const Allocation& allocation);
// Whether one of these keepers may still bring the record of an attempt that has not been adopted.
bool is_record_expected(const State& state, AttemptId attempt, const Strings& keepers, Instant now);
// Asks again each waiting node whose job has been adopted, or whose keepers have been given up. Its
// answer brings its latest report.
void end_record_waits(State& state, Instant now);

// The bytes of a LaunchRecord, for the job as its Launch shows it. Empty if it is too large.
std::string launch_record_of(const State& state, JobView launched);

// Whether a restore may have taken this attempt from the ledger.
bool may_be_lost(State& state, AttemptId attempt, Instant now);
// Whether a restore took this attempt from the ledger, and the job has been started again since.
bool is_lost_and_superseded(State& state, AttemptId attempt);
// Whether a job that the ledger does not know may be on a node that has yet to be heard from.
bool may_yet_be_adopted(const State& state, JobId id, Instant now);
// Whether the attempt is a stray on the node, which may still be adopted.
bool is_asked_for_record(const State& state, const std::string& node, AttemptId attempt);
// Whether the node has been asked for the record of a later attempt at the same job.
bool has_later_attempt(const State& state, const std::string& node, AttemptId attempt);

// `launched` is from a genuine record. Returns why the job cannot be adopted, or nothing if it has
// been. The caller must then apply the report.
std::string adopt(State& state, const std::string& node, JobView launched, const Report& report,
                  Instant now);
void record_failed_adoption(State& state, const std::string& node, const Report& report,
                            const std::string& reason);

// Empty unless the submission has been adopted, and so has no script.
std::optional<Error> lack_of_payload(const Submission& submission, const JobRef& ref);

}  // namespace berth::controller
