// This command's standard streams and terminal, as a step uses them.
#pragma once

#include <termios.h>

#include <functional>
#include <optional>

#include "model/step.h"
#include "steps/io/sink.h"

namespace berth::steps {

// Passes every key through, for as long as it lives. It does nothing if stdin is no terminal.
class RawTerminal {
public:
    RawTerminal();
    RawTerminal(const RawTerminal&) = delete;
    RawTerminal& operator=(const RawTerminal&) = delete;
    ~RawTerminal();

    // Makes the terminal raw again, after Ctrl-Z has given it back to the user's shell.
    void enter() const;

private:
    std::optional<termios> usual_;
};

class OwnStreams {
public:
    explicit OwnStreams(const StepPlan& plan);

    // Whether stdout and stderr lead to one place.
    bool joined() const { return joined_; }
    Sink& sink_for(Stream stream) { return stream == Stream::error && !joined_ ? error_ : output_; }
    // Writes on the real stderr, in order with the tasks' output if that goes there too.
    void say(const std::string& text);
    bool idle() const { return output_.idle() && error_.idle() && remarks_.idle(); }
    // Why output was lost, other than for want of a reader.
    std::string problem() const;

    void watch_output(Poller& poller);
    // At the end of the input, `take` is called with no bytes.
    void watch_input(Poller& poller, const std::function<void(std::string)>& take);

private:
    bool may_read() const;

    Sink output_;
    Sink error_;
    Sink remarks_;
    bool joined_ = false;
    bool error_is_ours_ = false;
    bool raw_ = false;
    int polled_ = 0;
    bool is_terminal_ = false;
    Fd input_;
};

}  // namespace berth::steps
