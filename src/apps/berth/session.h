// An interactive job from its client's side: queue it, wait for it, hold it, and give it back.
#pragma once

#include <functional>

#include "client/connection/cluster.h"
#include "dialects/common/draft.h"
#include "steps/client/step_run.h"

namespace berth::cli {

// What a scheduler's command says along the way. Each may be left out.
struct SessionMessages {
    std::function<void(const Receipt& receipt)> submitted;
    std::function<void(JobId job)> waiting;
    std::function<void(const JobView& view, bool waited)> started;
    std::function<void(const JobView& view)> ended;
};

struct SessionOptions {
    SessionMessages messages;
    std::optional<Seconds> timeout;  // for the wait in the queue
    // What to do while the job is held. By default, the session's own step.
    std::function<steps::StepResult(steps::JobConnection& job_connection)> work;
    bool resumes = false;  // another client made the job
};

// Makes the job an interactive one. It has a terminal if `session` wants one and there is one here.
void make_interactive(Draft& draft, Session session);
// run_session() submits the job and then holds it. Both return the exit code.
int run_session(BerthCluster& cluster, const Draft& draft, const Script& script,
                const SessionOptions& options);
int hold_session(BerthCluster& cluster, JobId job, const SessionOptions& options);

// Runs one program on one node, with all of this command's streams.
steps::StepResult run_on_node(steps::JobConnection& job_connection, std::size_t part,
                              const Program& program, bool terminal, bool display);
bool has_terminal();

}  // namespace berth::cli
