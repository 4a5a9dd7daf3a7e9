#include "node/agent/health.h"

#include "node/agent/background_hook.h"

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
    const auto on_result = [this](std::string problem) {
        on_result_(hooks_.health_check.empty() ? "" : std::move(problem));
    };
    const auto on_end = [this] {
        running_ = false;
        due_ = Deadline(hooks_.health_interval);
    };
    try {
        start_in_background(loop_, {.kind = "health check",
                                    .program = hooks_.health_check,
                                    .node = node_,
                                    .timeout = hooks_.timeout,
                                    .on_result = on_result,
                                    .on_end = on_end});
        running_ = true;
    } catch (const Failure&) {
        return;  // until the next tick
    }
}

}  // namespace berth::node
