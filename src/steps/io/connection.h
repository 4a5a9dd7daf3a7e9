// Messages over a socket, without ever blocking. What is sent is bounded by the flows' windows.
#pragma once

#include <optional>
#include <string>

#include "os/fd.h"
#include "protocol/messages/steps.h"
#include "protocol/wire/frame.h"
#include "steps/io/poller.h"

namespace berth::steps {

class Connection {
public:
    Connection() = default;
    explicit Connection(Fd socket);

    // False once the other end has gone and all that it said has been taken.
    bool open() const { return socket_ && !(ended_ && !frames_.has_next()); }
    int fd() const { return socket_.get(); }
    void watch(Poller& poller);

    void send(std::string_view message);
    void call(const Call& message);
    void answer(const Answer& message);
    std::optional<std::string> next() { return frames_.next(); }
    // These skip what a newer release may have sent.
    std::optional<Call> next_call();
    std::optional<Answer> next_answer();

    // These two wait. The first returns nothing if the line closes.
    std::optional<std::string> await();
    void flush(Millis timeout);

    // For when the messages are over: the socket, and the bytes that came after the last.
    std::pair<Fd, std::string> release();

private:
    void read();
    void write();

    Fd socket_;
    FrameReader frames_;
    std::string leaving_;
    std::size_t sent_ = 0;
    bool ended_ = false;
};

}  // namespace berth::steps
