#include "node/agent/check_runner.h"

#include <algorithm>

#include "os/process.h"
#include "os/signals.h"
#include "protocol/wire/frame.h"

namespace berth::node {
namespace {

constexpr Millis kDelayForEachStuckHelper{2000};

std::string problem_found_by(const NodeCheck& check, const CheckContext& context) {
    try {
        return run_check(check, context).error.value_or(Error{}).message;
    } catch (const Failure& failure) {
        return failure.what();
    }
}

// A child closes the agent's descriptors, so only the agent can tell whether it has any to spare.
void require_spare_descriptors() {
    constexpr std::size_t kPipesForOneLaunch = 4;
    std::vector<Pipe> pipes(kPipesForOneLaunch);
    std::ranges::generate(pipes, make_pipe);
}

}  // namespace

// Some file systems let no process die while they hang. The delay grows with the square of the
// number of such helpers, so that a long outage leaves only a few dozen.
void CheckRunner::start(const NodeCheck& check, const CheckContext& context) {
    const auto stuck = std::ranges::count(stuck_, check);
    loop_.after(kDelayForEachStuckHelper * stuck * stuck, [this, check, context] {
        try {
            start_now(check, context);
        } catch (const Failure& failure) {
            on_result_(check, failure.what());
        }
    });
}

// The child's helper keeps the socket open too, so the link closes only once both have gone.
void CheckRunner::start_now(const NodeCheck& check, CheckContext context) {
    if (check.kind == NodeCheck::Kind::launch) require_spare_descriptors();

    auto ends = make_socket_pair();
    context.kept_descriptor = ends.second.get();
    fork_to_run("berth-check", {ends.second.get()}, [&] {
        reset_signals();
        write_all(ends.second.get(), framed(problem_found_by(check, context)));
        return 0;
    });

    const auto has_answered = std::make_shared<bool>(false);
    const auto on_message = [this, check, has_answered](const LinkPtr&, std::string_view problem) {
        *has_answered = true;
        stuck_.push_back(check);
        on_result_(check, std::string(problem));
    };
    const auto on_close = [this, check, has_answered](const LinkPtr&, const Error&) {
        if (*has_answered) {
            stuck_.erase(std::ranges::find(stuck_, check));
        } else {
            on_result_(check, "the process that checks this node was killed");
        }
    };
    loop_.open(std::move(ends.first), {.on_message = on_message, .on_close = on_close}, nullptr);
}

}  // namespace berth::node
