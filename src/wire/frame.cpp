#include "wire/frame.h"

#include "base/error.h"
#include "base/format.h"

namespace berth {
namespace {

constexpr std::size_t kHeader = 4;

void check_length(std::size_t length) {
    if (length <= kLargestFrame) return;
    fail(Code::too_large,
         formatted("a message is larger than the limit of {} MiB", kLargestFrame >> 20U));
}

}  // namespace

std::string framed(std::string_view message) {
    check_length(message.size());
    std::string frame;
    frame.reserve(kHeader + message.size());
    for (std::size_t byte = kHeader; byte-- > 0;)
        frame += static_cast<char>(message.size() >> (8 * byte));
    return frame.append(message);
}

void FrameReader::feed(std::string_view bytes) {
    buffer_.erase(0, used_).append(bytes);
    used_ = 0;
}

std::optional<std::string> FrameReader::next() {
    const std::string_view rest = std::string_view(buffer_).substr(used_);
    if (rest.size() < kHeader) return std::nullopt;
    std::size_t length = 0;
    for (const char byte : rest.substr(0, kHeader))
        length = (length << 8U) | static_cast<unsigned char>(byte);
    check_length(length);
    if (rest.size() < kHeader + length) return std::nullopt;
    used_ += kHeader + length;
    return std::string(rest.substr(kHeader, length));
}

}  // namespace berth
