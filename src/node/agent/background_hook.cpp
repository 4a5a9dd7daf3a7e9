#include "node/agent/background_hook.h"

#include "node/supervisor/hooks.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/wire/frame.h"

namespace berth::node {

void start_in_background(Loop& loop, const BackgroundHook& hook) {
    auto ends = make_socket_pair();
    fork_to_run("berth-hook", {ends.second.get()}, [&] {
        reset_signals();
        const std::string problem =
            run_hook(hook.kind, hook.program, {{"BERTH_NODE", hook.node}}, hook.timeout);
        write_all(ends.second.get(), framed(problem));
        return 0;
    });

    const auto on_message = [tell = hook.on_result](const LinkPtr&, std::string_view problem) {
        tell(std::string(problem));
    };
    const auto on_close = [tell = hook.on_end](const LinkPtr&, const Error&) { tell(); };
    loop.open(std::move(ends.first), {.on_message = on_message, .on_close = on_close}, nullptr);
}

}  // namespace berth::node
