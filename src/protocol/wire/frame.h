// Messages in a stream: each is its length, in four big-endian bytes, and then its encoding.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

constexpr std::size_t kLargestFrame = std::size_t{32} << 20U;

std::string framed(std::string_view message);
void append_frame(std::string& stream, std::string_view message);

class FrameReader {
public:
    void feed(std::string_view bytes);
    // The next whole message. Fails with Code::too_large on a length past the limit.
    std::optional<std::string> next();
    bool has_next() const;
    std::size_t size() const { return buffer_.size() - used_; }
    // What follows the messages that have been taken.
    std::string take_rest();

private:
    std::optional<std::size_t> next_length() const;

    std::string buffer_;
    std::size_t used_ = 0;
};

}  // namespace berth
