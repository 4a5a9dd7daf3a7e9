// Writes pieces to a file, pipe or terminal in order, and never waits for its reader.
#pragma once

#include <cerrno>
#include <deque>

#include "os/fd.h"
#include "steps/io/flow.h"
#include "steps/io/poller.h"

namespace berth::steps {

class Sink {
public:
    Sink() = default;
    // `target` must not block.
    explicit Sink(Fd target);
    // For stdout or stderr, which others share and so must be left blocking.
    static Sink for_stream(int stream);

    // False after the end or an error; what is written is then dropped.
    bool open() const { return static_cast<bool>(target_); }
    bool idle() const { return waiting_.empty(); }
    int error() const { return error_; }
    // A pipe has been closed, or a terminal has hung up.
    bool lost_its_reader() const { return error_ == EPIPE || (error_ == EIO && is_terminal_); }

    // An empty piece closes the sink.
    void write(Piece piece);
    void write(std::string text);
    void watch(Poller& poller);

private:
    void make_progress();
    ssize_t write_some(std::string_view bytes) const;

    // How to write without blocking.
    enum class Manner : std::uint8_t {
        plain,     // the descriptor is non-blocking, or never stalls
        socket,    // with MSG_DONTWAIT
        cautious,  // poll first, and write only what a pipe with room takes at once
    };

    Fd target_;
    bool is_terminal_ = false;
    Manner manner_ = Manner::plain;
    std::deque<Piece> waiting_;
    std::size_t written_ = 0;  // of the first waiting piece
    int error_ = 0;
};

}  // namespace berth::steps
