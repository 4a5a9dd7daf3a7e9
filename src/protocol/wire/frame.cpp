#include "protocol/wire/frame.h"

#include <utility>

#include "base/error.h"
#include "base/format.h"

namespace berth {
namespace {

constexpr std::size_t kHeader = 4;
constexpr std::size_t kLargeMessage = std::size_t{128} << 10U;

void check_length(std::size_t length) {
    if (length <= kLargestFrame) return;
    fail(Code::too_large,
         formatted("a message is larger than the limit of {} MiB", kLargestFrame >> 20U));
}

}  // namespace

void append_frame(std::string& stream, std::string_view message) {
    check_length(message.size());
    for (std::size_t byte = kHeader; byte-- > 0;)
        stream += static_cast<char>(message.size() >> (8 * byte));
    stream += message;
}

std::string framed(std::string_view message) {
    std::string frame;
    append_frame(frame, message);
    return frame;
}

void FrameReader::feed(std::string_view bytes) {
    buffer_.erase(0, used_).append(bytes);
    used_ = 0;
}

std::optional<std::size_t> FrameReader::next_length() const {
    const std::string_view rest = std::string_view(buffer_).substr(used_);
    if (rest.size() < kHeader) return std::nullopt;
    std::size_t length = 0;
    for (const char byte : rest.substr(0, kHeader))
        length = (length << 8U) | static_cast<unsigned char>(byte);
    // A frame that is too long counts as whole, so that it is refused at once.
    if (length <= kLargestFrame && rest.size() < kHeader + length) return std::nullopt;
    return length;
}

bool FrameReader::has_next() const { return next_length().has_value(); }

std::optional<std::string> FrameReader::next() {
    const auto length = next_length();
    if (!length) return std::nullopt;
    check_length(*length);
    used_ += kHeader + *length;
    std::string message = buffer_.substr(used_ - *length, *length);
    // Or an idle connection would keep the room that its largest message took.
    if (*length > kLargeMessage) feed(take_rest());
    return message;
}

std::string FrameReader::take_rest() {
    const std::string buffer = std::exchange(buffer_, {});
    const std::size_t used = std::exchange(used_, 0);
    return buffer.substr(used);
}

}  // namespace berth
