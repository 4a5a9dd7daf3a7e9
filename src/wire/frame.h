// Messages in a stream: each is its length, in four big-endian bytes, and then its encoding.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

constexpr std::size_t kLargestFrame = std::size_t{32} << 20U;

std::string framed(std::string_view message);

class FrameReader {
public:
    void feed(std::string_view bytes);
    // The next whole message. Fails with Code::too_large on a length past the limit.
    std::optional<std::string> next();

private:
    std::string buffer_;
    std::size_t used_ = 0;
};

}  // namespace berth
