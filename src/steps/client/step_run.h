// Runs a step from its client's side: streams, signals and the terminal, until every task has
// ended.
#pragma once

#include <functional>
#include <map>

#include "base/index_set.h"
#include "steps/client/job_connection.h"

namespace berth::steps {

// The command's own wording. Each function returns a whole line, or nothing.
struct StepMessages {
    std::string command = "berth";
    std::function<std::string(const std::string& node, const IndexSet& ranks, ExitStatus status)>
        tasks_ended;
    std::function<std::string(Cause cause)> job_ending;
    std::string input_hint;  // follows the news that one task holds up the input of all
};

struct StepResult {
    std::map<int, ExitStatus> tasks;  // by rank
    ExitStatus status;                // the worst of the tasks'
    bool broken = false;              // some tasks could not be started, or were lost
    bool left_running = false;        // the session goes on, without this client
};

// Blocks the signals that a step's client deals with. Call it before anything that a Ctrl-C must
// undo.
Fd catch_step_signals();

// If the connection holds the job, this runs the session's step, or takes it over from an earlier
// client.
StepResult run_step(JobConnection& job_connection, const StepPlan& plan,
                    const StepMessages& messages);

}  // namespace berth::steps
