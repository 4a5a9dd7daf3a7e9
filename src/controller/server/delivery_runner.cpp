#include "controller/server/delivery_runner.h"

#include <sys/wait.h>

#include <csignal>
#include <memory>

#include "config/layout/layout.h"
#include "os/process.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// Longer than the helper allows for the job's logs and for curl together.
constexpr Seconds kHelperTimeout{45};

struct RunningDelivery {
    OnDelivery on_result;
    pid_t helper = 0;
    LinkPtr link;
};

void reap_delivery(Loop& loop, pid_t helper) {
    if (waitpid(helper, nullptr, WNOHANG) == 0)
        loop.after(Millis{100}, [&loop, helper] { reap_delivery(loop, helper); });
}

void end_delivery(Loop& loop, RunningDelivery& running, const std::optional<Error>& failure) {
    if (!running.on_result) return;
    // After a success, sendmail may have left a child that is still passing the mail on.
    if (running.helper != 0 && failure) kill(-running.helper, SIGKILL);
    if (running.helper != 0) reap_delivery(loop, running.helper);

    loop.post([on_result = std::exchange(running.on_result, {}), failure] { on_result(failure); });
    // Last, since the link's handlers may be all that still holds `running`.
    const LinkPtr link = std::move(running.link);
    if (link) link->close();
}

}  // namespace

void start_delivery(const Home& home, Loop& loop, const Delivery& delivery, OnDelivery on_result) {
    const auto running = std::make_shared<RunningDelivery>();
    running->on_result = std::move(on_result);
    const auto end_unfinished = [&loop, running](const std::string& message) {
        end_delivery(loop, *running, Error{.code = Code::try_again, .message = message});
    };
    const auto on_message = [&loop, running](const LinkPtr&, std::string_view message) {
        const auto reply = decode<Reply>(message);
        const auto* error = std::get_if<Error>(&reply);
        end_delivery(loop, *running, error == nullptr ? std::nullopt : std::optional(*error));
    };

    try {
        auto [ours, theirs] = make_socket_pair();
        running->helper = spawn({Installation().daemon(), "--home", home.root(), "notify"},
                                {.descriptors = {{0, theirs.get()}}, .own_session = true});
        running->link = loop.open(std::move(ours),
                                  {.on_message = on_message,
                                   .on_close =
                                       [end_unfinished](const LinkPtr&, const Error&) {
                                           end_unfinished("the delivery was killed");
                                       }},
                                  nullptr);
    } catch (const Failure& failure) {
        end_unfinished(failure.what());
        return;
    }

    // Not as arguments, which every user can see.
    running->link->send(encode(delivery));
    loop.after(kHelperTimeout, [end_unfinished] { end_unfinished("the delivery took too long"); });
}

}  // namespace berth::controller
