// What srun says of a step.
#include <cstring>

#include "base/format.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {

std::string describe_task_exit(const std::string& node, const IndexSet& ranks, ExitStatus status) {
    // SIGPIPE means that the reader of srun's output has gone, so it is not reported.
    if (status.shell_code() == 0 || status.signal == SIGPIPE) return {};

    Strings runs;
    for (const IndexRange& range : ranks.ranges) {
        for (int rank = range.first; range.step > 1 && rank <= range.last; rank += range.step)
            runs.push_back(std::to_string(rank));
        if (range.step == 1) runs.push_back(IndexSet{{range}}.text());
    }
    return formatted("srun: error: {}: task{} {}: {}\n", node, ranks.size() > 1 ? "s" : "",
                     join(runs, ","),
                     status.signal == 0 ? formatted("Exited with exit code {}", status.code)
                                        : strsignal(status.signal));
}

std::string describe_step_abort(const JobView& view, int step, Cause cause, Instant now) {
    return formatted(
        "srun: Job step aborted: Waiting up to {0} seconds for job step to finish.\n"
        "slurmstepd-{1}: error: *** STEP {2}.{3} ON {1} CANCELLED AT {4}{5} ***\n",
        view.spec().stopping.grace.count() + 2, view.job.attempt.allocation.front().node,
        view.job.id, step, format_iso_time(now),
        cause == Cause::time_limit ? " DUE TO TIME LIMIT" : "");
}

std::string describe_step_refusal(const JobView& view, const Error& error) {
    const auto unable = [&](std::string_view reason) {
        return formatted("srun: error: Unable to create step for job {}: {}\n", view.job.id,
                         reason);
    };
    switch (error.code) {
    case Code::short_of_cpus: return unable("More processors requested than permitted");
    case Code::short_of_gpus: return unable("Invalid generic resource (gres) specification");
    case Code::short_of_memory: return unable("Memory required by task is not available");
    case Code::short_of_nodes:
    case Code::unknown_host: return unable("Requested node configuration is not available");
    case Code::job_finished: return unable("Job/step already completing or completed");
    case Code::wrong_state: return unable("Requested nodes are busy");
    default: return {};
    }
}

}  // namespace berth::slurm
