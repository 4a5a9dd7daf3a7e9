#include "steps/io/connection.h"

#include <sys/socket.h>

#include <cerrno>

#include "os/clock.h"
#include "protocol/codec/codec.h"

namespace berth::steps {
namespace {

constexpr int kReadsPerRound = 4;

template <class Message>
std::optional<Message> next_known(Connection& connection) {
    while (const auto bytes = connection.next()) {
        try {
            return decode<Message>(*bytes);
        } catch (const Failure&) {
            continue;
        }
    }
    return std::nullopt;
}

}  // namespace

Connection::Connection(Fd socket) : socket_(std::move(socket)) { set_nonblocking(socket_); }

void Connection::watch(Poller& poller) {
    if (frames_.has_next()) poller.wake_by(Deadline(Millis{0}));
    if (ended_) return;
    poller.when_readable(fd(), [this] { read(); });
    if (!outgoing_.empty()) poller.when_writable(fd(), [this] { write(); });
}

void Connection::read() {
    for (int reads = 0; reads < kReadsPerRound; ++reads) {
        const auto bytes = read_waiting(fd());
        if (!bytes) return;
        ended_ = bytes->empty();
        frames_.feed(*bytes);
        if (bytes->size() < kLargestRead) return;
    }
}

void Connection::write() {
    const std::string_view rest = std::string_view(outgoing_).substr(sent_);
    const ssize_t count = ::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) return;

    // After an error the rest is dropped. read() finds the end, once it has read what is left.
    sent_ += count < 0 ? rest.size() : static_cast<std::size_t>(count);
    if (sent_ * 2 >= outgoing_.size()) {
        outgoing_.erase(0, sent_);
        sent_ = 0;
    }
}

void Connection::send(std::string_view message) {
    if (!socket_) return;
    const bool idle = outgoing_.empty();
    append_frame(outgoing_, message);
    if (idle) write();
}

void Connection::call(const Call& message) { send(encode(message)); }
void Connection::answer(const Answer& message) { send(encode(message)); }
std::optional<Call> Connection::next_call() { return next_known<Call>(*this); }
std::optional<Answer> Connection::next_answer() { return next_known<Answer>(*this); }

std::optional<std::string> Connection::await() {
    for (Poller poller; open(); poller.wait()) {
        if (auto message = next()) return message;
        watch(poller);
    }
    return std::nullopt;
}

void Connection::flush(Millis timeout) {
    const Deadline deadline(timeout);
    for (Poller poller; !outgoing_.empty() && !deadline.passed(); poller.wait()) {
        poller.when_writable(fd(), [this] { write(); });
        poller.wake_by(deadline);
    }
}

std::pair<Fd, std::string> Connection::release() {
    return {std::exchange(socket_, {}), frames_.take_rest()};
}

}  // namespace berth::steps
