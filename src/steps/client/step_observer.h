// Looks in on a running step from a second client, as sattach does.
#pragma once

#include "steps/client/job_connection.h"

namespace berth::steps {

struct ObserverOptions {
    // The one task whose stream is connected; without one, every task's is.
    std::optional<int> input_rank;
    std::optional<int> output_rank;
    std::optional<int> error_rank;
    bool labels = false;    // start each line with its task's rank
    bool terminal = false;  // pass every key through
};

// Copies the tasks' output to this command's streams, and its input to the tasks, until all the
// tasks have ended. Returns the worst of their statuses. The step goes on if this command ends.
ExitStatus observe_step(JobConnection& job_connection, const Grant& grant,
                        const ObserverOptions& options);

}  // namespace berth::steps
