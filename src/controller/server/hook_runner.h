// Runs the site's submit hook. Each run has a helper process between it and the controller, so the
// event loop waits neither for the hook nor for the file system that holds it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <memory>

#include "config/layout/layout.h"
#include "controller/server/controller_host.h"
#include "protocol/loop/loop.h"

namespace berth::controller {

class HookRunner {
public:
    HookRunner(const Home& home, Loop& loop) : home_(home), loop_(loop) {}

    // Never blocks, and answers in a later event.
    void run(HookRun wanted);

private:
    struct Running {
        HookRun run;
        pid_t helper = 0;
        LinkPtr link;
    };
    using RunningPtr = std::shared_ptr<Running>;

    void start_waiting_runs();
    void start(HookRun run);
    void finish(const RunningPtr& running, const HookAnswer& answer);
    void time_out(const RunningPtr& running);
    void reap(pid_t helper);

    const Home& home_;
    Loop& loop_;
    std::list<HookRun> waiting_;
    std::list<RunningPtr> running_;
};

// The helper process, which has its HookCall on standard input.
void run_hook_helper(const Home& home);

}  // namespace berth::controller
