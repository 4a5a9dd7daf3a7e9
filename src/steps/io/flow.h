// One stream of bytes over a Connection. The sender keeps what has not been taken, and stops at a
// window of it. So a stalled reader holds up only its own stream, and a new connection loses
// nothing.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "protocol/messages/steps.h"

namespace berth::steps {

class Outflow {
public:
    Outflow(Stream stream, std::int64_t window) : stream_(stream), window_(window) {}

    bool has_room() const { return kept_.empty() || offset_ - kept_.front().offset < window_; }
    std::int64_t offset() const { return offset_; }
    bool refused() const { return refused_; }
    // An empty string ends the stream. Returns the message to send.
    const Data& push(std::string bytes);
    void hear(const Taken& taken);
    // What to send again on a new connection.
    const std::deque<Data>& untaken() const { return kept_; }

private:
    Stream stream_;
    std::int64_t window_;
    std::int64_t offset_ = 0;
    bool refused_ = false;
    std::deque<Data> kept_;
};

// Bytes that have been received. They count as taken once only the Inflow still refers to them,
// which is when every Sink has written them.
using Piece = std::shared_ptr<const std::string>;

class Inflow {
public:
    // Null if the data has been accepted before.
    Piece accept(Data data);
    // The offset to report, if it has moved.
    std::optional<std::int64_t> newly_taken();

private:
    std::int64_t expected_ = 0;
    std::int64_t taken_ = 0;
    bool must_report_ = false;
    std::deque<std::pair<Piece, std::int64_t>> held_;  // each with the offset of its end
};

}  // namespace berth::steps
