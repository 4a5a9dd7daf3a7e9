#include "controller/server/hook_runner.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "node/supervisor/hooks.h"
#include "os/log.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"
#include "steps/io/poller.h"

namespace berth::controller {
namespace {

// The limit for one user is lower, so that a burst of submissions leaves room for other users.
constexpr std::size_t kMostHooks = 8;
constexpr std::ptrdiff_t kMostHooksForOneUser = 4;
constexpr std::size_t kMostHookOutput = 65536;
constexpr Millis kReapPause{20};
constexpr Seconds kHookCallTimeout{10};

// What has been read from the hook's stdout, or from its stderr.
struct Capture {
    Pipe pipe = make_pipe();
    std::string text;

    void read_what_waits() {
        while (pipe.read && text.size() <= kMostHookOutput) {
            const std::optional<std::string> bytes = read_waiting(pipe.read.get());
            if (!bytes) return;
            if (bytes->empty()) pipe.read = {};
            text += *bytes;
        }
    }
};

pid_t start_hook(const HookCall& call, const Fd& output, const Fd& errors) {
    return fork_to_run("berth-hook", {output.get(), errors.get()}, [&] {
        reset_signals();
        dup2(Fd::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
        dup2(output.get(), STDOUT_FILENO);
        dup2(errors.get(), STDERR_FILENO);
        write_all(STDERR_FILENO, errno_text(execute(call.program, {call.program}, call.variables)));
        return 127;
    });
}

HookAnswer answer_from(ExitStatus status, std::string output, std::string errors) {
    // As in a shell, 126 and 127 mean that something could not be run, and more means a signal.
    constexpr int kFirstShellCode = 126;
    if (status.shell_code() < kFirstShellCode)
        return {
            .accepts = status.code == 0, .output = std::move(output), .errors = std::move(errors)};

    const Strings lines = items(errors, "\n");
    return {.problem = formatted("failed with code {}{}", status.shell_code(),
                                 lines.empty() ? "" : ": " + in_quotes(lines.back()))};
}

// Waits for the hook itself, and not for any process that it leaves behind with its streams.
HookAnswer run_and_capture(const HookCall& call) {
    if (std::string fault = node::why_hook_is_unsafe(call.program); !fault.empty())
        return {.problem = std::move(fault)};

    const Fd children = catch_signals({SIGCHLD});
    std::array<Capture, 2> streams;
    const pid_t hook = start_hook(call, streams[0].pipe.write, streams[1].pipe.write);
    for (Capture& stream : streams) {
        stream.pipe.write = {};
        set_nonblocking(stream.pipe.read);
    }

    for (steps::Poller poller;; poller.wait()) {
        int status = 0;
        const bool has_ended = waitpid(hook, &status, WNOHANG) == hook;
        for (Capture& stream : streams) {
            stream.read_what_waits();
            if (stream.text.size() > kMostHookOutput)
                return {.problem = "printed more than 64 KiB"};
            poller.when_readable(stream.pipe.read.get(), [] {});
        }
        if (has_ended)
            return answer_from(ExitStatus::from_wait(status), streams[0].text, streams[1].text);
        poller.when_readable(children.get(), [&] { next_signal(children); });
    }
}

}  // namespace

void HookRunner::run(HookRun wanted) {
    waiting_.push_back(std::move(wanted));
    loop_.post([this] { start_waiting_runs(); });
}

void HookRunner::start_waiting_runs() {
    const auto has_room = [&](const HookRun& run) {
        const auto is_same_user = [&](const RunningPtr& other) {
            return other->run.user == run.user;
        };
        return std::ranges::count_if(running_, is_same_user) < kMostHooksForOneUser;
    };
    while (running_.size() < kMostHooks) {
        const auto next = std::ranges::find_if(waiting_, has_room);
        if (next == waiting_.end()) return;
        HookRun run = std::move(*next);
        waiting_.erase(next);
        if (!run.asker->has_peer_gone()) start(std::move(run));
    }
}

void HookRunner::start(HookRun run) {
    const auto running = std::make_shared<Running>(Running{.run = std::move(run)});
    running_.push_back(running);
    try {
        auto [ours, theirs] = make_socket_pair();
        running->helper = spawn({Installation().daemon(), "--home", home_.root(), "submit-hook"},
                                {.descriptors = {{0, theirs.get()}}, .own_session = true});
        running->link = loop_.open(std::move(ours),
                                   {.on_message =
                                        [running, this](const LinkPtr&, std::string_view message) {
                                            finish(running, decode<HookAnswer>(message));
                                        },
                                    .on_close =
                                        [running, this](const LinkPtr&, const Error&) {
                                            finish(running, {.problem = "was killed"});
                                        }},
                                   nullptr);
    } catch (const Failure& failure) {
        finish(running, {.problem = formatted("could not be started ({})", failure.what())});
        return;
    }

    running->link->send(encode(running->run.call));
    loop_.after(running->run.timeout, [watched = std::weak_ptr(running), this] {
        if (const RunningPtr late = watched.lock()) time_out(late);
    });
}

// The user's other requests would most likely wait just as long, each in its turn.
void HookRunner::time_out(const RunningPtr& running) {
    if (std::ranges::find(running_, running) == running_.end()) return;
    const HookAnswer answer{.problem =
                                "did not answer within " + format_duration(running->run.timeout)};
    waiting_.remove_if([&](const HookRun& other) {
        if (other.user == running->run.user) other.on_answer(answer);
        return other.user == running->run.user;
    });
    finish(running, answer);
}

void HookRunner::finish(const RunningPtr& running, const HookAnswer& answer) {
    running_.remove(running);
    if (!answer.problem.empty())
        log_warning(formatted("the submit hook {} {}", running->run.call.program, answer.problem));
    if (running->helper != 0) {
        if (!answer.problem.empty()) kill(-running->helper, SIGKILL);
        reap(running->helper);
    }

    running->run.on_answer(answer);
    loop_.post([this] { start_waiting_runs(); });
    // Last, since the link's handlers may be all that still holds `running`.
    const LinkPtr link = std::move(running->link);
    if (link) link->close();
}

void HookRunner::reap(pid_t helper) {
    if (waitpid(helper, nullptr, WNOHANG) == 0)
        loop_.after(kReapPause, [helper, this] { reap(helper); });
}

void run_hook_helper(const Home& home) {
    Channel channel(duplicate(STDIN_FILENO));
    const auto message = channel.receive(kHookCallTimeout);
    if (!message) return;

    auto call = decode<HookCall>(*message);
    call.variables["PATH"] = node::kHookPath;
    call.variables["BERTH_HOME"] = home.root();
    channel.send(encode(run_and_capture(call)));
}

}  // namespace berth::controller
