#include "node/agent/health.h"

#include "node/supervisor/hooks.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/wire/frame.h"

namespace berth::node {

void HealthCheck::configure(const Hooks& hooks) {
    if (hooks.health_check != hooks_.health_check) {
        due_ = Deadline(Millis{0});
        on_result_("its health check has yet to pass");
    }
    hooks_ = hooks;
    if (hooks_.health_check.empty()) {
        on_result_({});
    } else {
        tick();
    }
}

void HealthCheck::tick() {
    if (hooks_.health_check.empty() || running_ || !due_.passed()) return;
    Fd ours;
    try {
        auto ends = make_socket_pair();
        fork_to_run("berth-health", {ends.second.get()}, [&] {
            reset_signals();
            write_all(ends.second.get(), framed(run_hook("health check", hooks_.health_check,
                                                         {{"BERTH_NODE", node_}}, hooks_.timeout)));
            return 0;
        });
        ours = std::move(ends.first);
    } catch (const Failure&) {
        return;  // until the next tick
    }
    running_ = true;
    loop_.open(std::move(ours),
               {.on_message =
                    [this](const LinkPtr&, std::string_view problem) {
                        on_result_(hooks_.health_check.empty() ? "" : std::string(problem));
                    },
                .on_close =
                    [this](const LinkPtr&, const Error&) {
                        running_ = false;
                        due_ = Deadline(hooks_.health_interval);
                    }},
               nullptr);
}

}  // namespace berth::node
