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
    // How much of what was sent the other end has yet to take.
    std::size_t backlog() const { return outgoing_.size() - sent_; }
    void call(const Call& message);
    void answer(const Answer& message);
    std::optional<std::string> next() { return frames_.next(); }
    // These two skip messages that they cannot decode, which a newer release may send.
    std::optional<Call> next_call();
    std::optional<Answer> next_answer();

    // These two block. await() returns nothing if the connection closes.
    std::optional<std::string> await();
    void flush(Millis timeout);

    // For going on with bare bytes. Returns the socket, and what came after the last message.
    std::pair<Fd, std::string> release();

private:
    void read();
    void write();

    Fd socket_;
    FrameReader frames_;
    std::string outgoing_;
    std::size_t sent_ = 0;
    bool ended_ = false;
};

}  // namespace berth::steps
