#include "controller/server/helper_run.h"

#include <sys/wait.h>

#include <csignal>

#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/requests.h"

namespace berth::controller {
namespace {

struct RunningHelper {
    HelperCall call;
    std::shared_ptr<pid_t> process;
    LinkPtr link;
};

void reap_helper(Loop& loop, const std::shared_ptr<pid_t>& process) {
    if (waitpid(*process, nullptr, WNOHANG) == 0)
        loop.after(Millis{100}, [&loop, process] { reap_helper(loop, process); });
}

void end_helper(Loop& loop, RunningHelper& running, const std::optional<Error>& failure) {
    if (!running.call.on_result) return;
    if (const auto process = std::move(running.process)) {
        // After a success, sendmail may have left a child that is still passing the mail on.
        if (failure) kill(-*process, SIGKILL);
        reap_helper(loop, process);
    }

    loop.post(
        [on_result = std::exchange(running.call.on_result, {}), failure] { on_result(failure); });
    // Last, since the link's handlers may be all that still holds `running`.
    const LinkPtr link = std::move(running.link);
    if (link) link->close();
}

}  // namespace

std::weak_ptr<void> run_helper(const Home& home, Loop& loop, HelperCall call) {
    const std::string message = std::exchange(call.message, {});
    const auto running = std::make_shared<RunningHelper>(RunningHelper{.call = std::move(call)});
    const auto end_unfinished = [&loop, running](const std::string& problem) {
        end_helper(loop, *running, Error{.code = Code::try_again, .message = problem});
    };
    const auto on_message = [&loop, running](const LinkPtr&, std::string_view bytes) {
        const auto reply = decode<Reply>(bytes);
        const auto* error = std::get_if<Error>(&reply);
        end_helper(loop, *running, error == nullptr ? std::nullopt : std::optional(*error));
    };
    const std::string& subject = running->call.subject;
    const auto on_close = [end_unfinished, subject](const LinkPtr&, const Error&) {
        end_unfinished(subject + " was killed");
    };

    try {
        Strings words{Installation().daemon(), "--home", home.root(), "--"};
        words.insert(words.end(), running->call.words.begin(), running->call.words.end());
        auto [ours, theirs] = make_socket_pair();
        running->process = std::make_shared<pid_t>(
            spawn(words, {.descriptors = {{0, theirs.get()}}, .own_session = true}));
        running->link =
            loop.open(std::move(ours), {.on_message = on_message, .on_close = on_close}, nullptr);
    } catch (const Failure& failure) {
        end_unfinished(failure.what());
        return {};
    }

    if (!message.empty()) running->link->send(message);
    loop.after(running->call.timeout,
               [end_unfinished, subject] { end_unfinished(subject + " took too long"); });
    return running->process;
}

}  // namespace berth::controller
