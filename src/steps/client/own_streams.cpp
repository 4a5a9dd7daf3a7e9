#include "steps/client/own_streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/files.h"

namespace berth::steps {
namespace {

constexpr Millis kForegroundCheck{200};

bool lead_to_one_place(int one, int other) {
    struct stat first{};
    struct stat second{};
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

}  // namespace

RawTerminal::RawTerminal() {
    if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) usual_ = modes;
    enter();
}

RawTerminal::~RawTerminal() {
    if (usual_) tcsetattr(STDIN_FILENO, TCSANOW, &*usual_);
}

void RawTerminal::enter() const {
    if (!usual_) return;
    termios raw = *usual_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

OwnStreams::OwnStreams(const StepPlan& plan)
    : joined_(plan.output == plan.error &&
              (!plan.output.empty() || lead_to_one_place(STDOUT_FILENO, STDERR_FILENO))),
      error_is_ours_(plan.error.empty()),
      raw_(plan.terminal && isatty(STDIN_FILENO) == 1 && isatty(STDERR_FILENO) == 1) {
    const auto open = [&](const std::string& path, int stream) {
        return path.empty() ? Sink::for_stream(stream) : Sink(open_output_file(path, plan.append));
    };
    output_ = open(plan.output, STDOUT_FILENO);
    if (!joined_) error_ = open(plan.error, STDERR_FILENO);
    if (!error_is_ours_) remarks_ = Sink::for_stream(STDERR_FILENO);

    // Another process may take what poll() has seen, and a read must then not wait.
    input_ = plan.input.empty() ? reopen_if_it_may_stall(STDIN_FILENO, O_RDONLY)
                                : Fd::open(plan.input, O_RDONLY);
    if (!input_) input_ = duplicate(STDIN_FILENO);
    polled_ = plan.input.empty() ? STDIN_FILENO : input_.get();
    is_terminal_ = isatty(polled_) == 1;
}

void OwnStreams::say(const std::string& text) {
    Sink& sink = error_is_ours_ ? sink_for(Stream::error) : remarks_;
    sink.write(raw_ ? replaced(text, "\n", "\r\n") : text);
}

std::string OwnStreams::problem() const {
    for (const Sink* sink : {&output_, &error_}) {
        if (sink->error() != 0 && !sink->lost_its_reader()) return errno_text(sink->error());
    }
    if (!output_.idle() || !error_.idle()) return "its reader had not taken it all";
    return {};
}

void OwnStreams::watch_output(Poller& poller) {
    for (Sink* sink : {&output_, &error_, &remarks_}) sink->watch(poller);
}

// In the background, reading the terminal would stop this command, and with it the step.
bool OwnStreams::may_read() const {
    const pid_t foreground = is_terminal_ ? tcgetpgrp(polled_) : -1;
    return foreground < 0 || foreground == getpgrp();
}

void OwnStreams::watch_input(Poller& poller, const std::function<void(std::string)>& take) {
    if (!input_) return;
    if (!may_read()) {
        poller.wake_by(Deadline(kForegroundCheck));
        return;
    }

    poller.when_readable(polled_, [this, take] {
        auto bytes = may_read() ? read_waiting(input_.get()) : std::nullopt;
        if (!bytes) return;
        if (bytes->empty()) input_ = {};
        take(std::move(*bytes));
    });
}

}  // namespace berth::steps
