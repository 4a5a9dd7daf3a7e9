#include "node/supervisor/helper_process.h"

#include <sys/wait.h>

#include <csignal>

#include "base/format.h"
#include "base/units.h"
#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/orders.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

// Each message from the helper starts with one of these.
constexpr char kStepMessage = 's';   // then the step's milliseconds, a blank and its name
constexpr char kValueMessage = 'v';  // then the value
constexpr char kErrorMessage = 'e';  // then the Error, encoded as an Order

constexpr Seconds kTimeToFirstStep{30};

int serve_as_helper(const std::function<std::string(const BeginStep&)>& work, Channel parent) {
    const BeginStep begin_step = [&](const std::string& step, Millis timeout) {
        parent.send(formatted("{}{} {}", kStepMessage, timeout.count(), step));
    };
    try {
        parent.send(kValueMessage + work(begin_step));
    } catch (const std::exception& problem) {
        parent.send(kErrorMessage + encode(Order(error_of(problem))));
    }
    return 0;
}

}  // namespace

const std::string& HelperResult::get() const {
    if (error) fail(*error);
    return value;
}

HelperResult run_in_helper(const std::function<std::string(const BeginStep&)>& work, int kept) {
    auto ends = make_socket_pair();
    const int theirs = ends.second.get();
    const pid_t child = fork_to_run("berth-helper", {theirs, kept < 0 ? theirs : kept}, [&] {
        return serve_as_helper(work, Channel(std::move(ends.second)));
    });
    ends.second = {};
    Channel helper(std::move(ends.first));

    HelperResult result{.last_step = "a helper process"};
    Millis timeout = kTimeToFirstStep;
    std::optional<std::string> message = helper.receive(timeout);
    for (; message && message->starts_with(kStepMessage); message = helper.receive(timeout)) {
        const Cut step = cut(std::string_view(*message).substr(1), ' ');
        timeout = Millis{to_number(step.before).value_or(0)};
        result.last_step = step.after;
    }

    if (!message && helper.open()) {
        kill(child, SIGKILL);
        result.error = {.code = Code::unreachable,
                        .message = formatted("{} does not answer within {}", result.last_step,
                                             format_duration(std::chrono::ceil<Seconds>(timeout)))};
        return result;
    }

    waitpid(child, nullptr, 0);
    if (!message) {
        result.error = {.code = Code::system, .message = "a helper process was killed"};
    } else if (message->starts_with(kErrorMessage)) {
        result.error = std::get<Error>(decode<Order>(message->substr(1)));
    } else {
        result.value = message->substr(1);
    }
    return result;
}

}  // namespace berth::node
