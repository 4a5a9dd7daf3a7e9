// The records of a job's steps that are running. The step server sends each record to the
// supervisor when the step is granted, and again when it has ended.
#pragma once

#include <map>

#include "model/step_record.h"
#include "protocol/messages/steps.h"
#include "steps/io/connection.h"

namespace berth::steps {

class RunningSteps {
public:
    RunningSteps(const Allocation& allocation, Connection& supervisor)
        : allocation_(allocation), supervisor_(supervisor) {}

    void begin(const StepRequest& request, const Grant& grant);
    // Does nothing if the step has ended already.
    void end(int step, StepOutcome outcome);
    // The step's client has gone without a word, which kills the step's tasks.
    void abandon(int step);

private:
    const Allocation& allocation_;
    Connection& supervisor_;
    std::map<int, StepRecord> records_;
};

}  // namespace berth::steps
