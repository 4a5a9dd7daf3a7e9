// How a job on PBS ended, as the job itself has written it down.
//
// By default a PBS server forgets a job as soon as it ends. It also takes an array for a success
// when some of its tasks have failed. So where that matters, berth sends a small script that runs
// the user's and then writes its exit code to a file in the user's state folder, one for each task.
#pragma once

#include <vector>

#include "client/remote/driver.h"

namespace berth::remote {

// The label that names the folder with the job's records. Only a receipt has it, and no controller
// sees it.
constexpr const char* kExitRecordsLabel = "exit records";

// A dependency on an array, which the job checks for itself before it runs the user's script.
struct ArrayCheck {
    JobId array = 0;
    int tasks = 0;
    bool needs_success = true;  // of every task; otherwise, the failure of one
    std::string records;        // the array's folder of records; if empty, qstat is asked
};

// A PBS script with the directives of `script`, which makes the checks, runs `script`, and leaves
// its record in `folder`.
std::string recording_script(std::string_view script, const std::string& folder,
                             const std::vector<ArrayCheck>& checks);

// Bash code that prints the records in `folder`, for recorded_jobs().
std::string listing_of_records(const std::string& folder);
// A finished view for each task of `receipt` that has a record. Only for tasks that PBS no longer
// runs: one that has started and left no exit code is taken to have ended in an unknown way.
std::vector<JobView> recorded_jobs(std::string_view listing, const Submission& receipt);

}  // namespace berth::remote
