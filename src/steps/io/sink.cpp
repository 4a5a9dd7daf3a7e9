#include "steps/io/sink.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace berth::steps {

Sink::Sink(Fd target) : target_(std::move(target)), is_terminal_(isatty(target_.get()) == 1) {}

Sink Sink::for_stream(int stream) {
    if (Fd own = reopen_if_it_may_stall(stream, O_WRONLY)) return Sink(std::move(own));

    Sink sink(duplicate(stream));
    struct stat status{};
    fstat(stream, &status);
    if (may_stall(stream)) sink.manner_ = Manner::cautious;
    if (S_ISSOCK(status.st_mode)) sink.manner_ = Manner::socket;
    return sink;
}

void Sink::write(Piece piece) {
    if (!open() || !piece) return;
    waiting_.push_back(std::move(piece));
    if (waiting_.size() == 1) make_progress();
}

void Sink::write(std::string text) {
    if (!text.empty()) write(std::make_shared<std::string>(std::move(text)));
}

void Sink::watch(Poller& poller) {
    if (!idle()) poller.when_writable(target_.get(), [this] { make_progress(); });
}

ssize_t Sink::write_some(std::string_view bytes) const {
    const int fd = target_.get();
    if (manner_ == Manner::socket)
        return send(fd, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (manner_ == Manner::cautious) {
        pollfd writable{fd, POLLOUT};
        errno = EAGAIN;
        if (poll(&writable, 1, 0) == 0) return -1;
        bytes = bytes.substr(0, PIPE_BUF);
    }
    return ::write(fd, bytes.data(), bytes.size());
}

void Sink::make_progress() {
    while (!idle() && !waiting_.front()->empty()) {
        const ssize_t count = write_some(std::string_view(*waiting_.front()).substr(written_));
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
        if (count < 0) {
            error_ = errno;
            break;
        }

        written_ += static_cast<std::size_t>(count);
        if (written_ < waiting_.front()->size()) continue;
        waiting_.pop_front();
        written_ = 0;
    }

    // Anything still waiting means an error, or the empty piece that ends the stream.
    if (idle()) return;
    waiting_.clear();
    target_ = {};
}

}  // namespace berth::steps
