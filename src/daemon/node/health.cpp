#include "daemon/node/health.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/signals.h"
#include "supervisor/hooks.h"
#include "wire/frame.h"

namespace berth {

void HealthCheck::configure(const Hooks& hooks) {
    if (hooks.health_check != hooks_.health_check) {
        due_ = Deadline(Millis{0});
        on_result_("its health check has yet to pass");
    }
    hooks_ = hooks;
    hooks_.health_check.empty() ? on_result_({}) : tick();
}

void HealthCheck::tick() {
    if (hooks_.health_check.empty() || running_ || !due_.passed()) return;
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    Fd ours(ends[0]);
    const Fd theirs(ends[1]);
    if (fork() == 0) {
        dup2(theirs.get(), STDOUT_FILENO);
        close_descriptors_from(3);
        reset_signals();
        try {
            write_all(STDOUT_FILENO, framed(run_hook("health check", hooks_.health_check,
                                                     {{"BERTH_NODE", node_}}, hooks_.timeout)));
        } catch (const Failure&) {
            _exit(1);
        }
        _exit(0);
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

}  // namespace berth
