#include "controller/core/delta.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace berth::controller {
namespace {

constexpr std::size_t kHashedBytes = sizeof(std::uint32_t);
// A shorter run would save less than its piece takes.
constexpr std::size_t kShortestRun = 5;
constexpr std::size_t kLongestPiece = std::numeric_limits<std::uint8_t>::max();
constexpr std::size_t kLargestBase = std::numeric_limits<std::uint16_t>::max();

void append_delta_piece(std::string& delta, std::string_view own, std::size_t run_length,
                        std::size_t run_start) {
    delta += static_cast<char>(own.size());
    delta += own;
    delta += static_cast<char>(run_length);
    delta += static_cast<char>(run_start >> 8U);
    delta += static_cast<char>(run_start & 0xFFU);
}

std::size_t common_length(std::string_view one, std::string_view other) {
    one = one.substr(0, kLongestPiece);
    return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

}  // namespace

std::string DeltaString::whole() const {
    if (!base_) return bytes_;
    const auto byte_at = [this](std::size_t at) -> std::size_t {
        return static_cast<unsigned char>(bytes_[at]);
    };

    std::string text;
    text.reserve(base_->size() + bytes_.size());
    for (std::size_t at = 0; at < bytes_.size();) {
        const std::size_t own_length = byte_at(at);
        text.append(bytes_, at + 1, own_length);
        at += 1 + own_length;

        const std::size_t run_start = (byte_at(at + 1) << 8U) | byte_at(at + 2);
        text.append(*base_, run_start, byte_at(at));
        at += 3;
    }
    return text;
}

std::size_t DeltaEncoder::slot_for(std::string_view text, std::size_t at) {
    constexpr std::uint32_t kGoldenRatio = 2'654'435'761U;
    std::uint32_t word = 0;
    std::memcpy(&word, &text[at], kHashedBytes);
    return (word * kGoldenRatio) >> (32U - kTableBits);
}

DeltaString DeltaEncoder::encode(std::string_view text) {
    if (text.size() > kLargestBase) return DeltaString(std::string(text));

    // A short string must not keep a long base alive, since only its own size counts against its
    // owner.
    const bool may_use_base = base_ && base_->size() <= 2 * text.size();
    std::string delta;
    if (may_use_base) delta = delta_of(text);
    if (!may_use_base || delta.size() > text.size() / 2) {
        set_base(text);
        delta = delta_of(text);
    }
    delta.shrink_to_fit();
    return DeltaString(std::move(delta), base_);
}

void DeltaEncoder::set_base(std::string_view text) {
    base_ = std::make_shared<const std::string>(text);
    starts_ = {};
    for (std::size_t at = 0; at + kHashedBytes <= text.size(); ++at)
        starts_[slot_for(text, at)] = static_cast<std::uint16_t>(at);
}

std::string DeltaEncoder::delta_of(std::string_view text) const {
    const std::string_view base = *base_;
    std::string delta;
    delta.reserve(text.size());

    std::size_t own_start = 0;
    std::size_t at = 0;
    while (at < text.size()) {
        const std::size_t run_start =
            at + kHashedBytes <= text.size() ? starts_[slot_for(text, at)] : 0;
        const std::size_t run_length = common_length(text.substr(at), base.substr(run_start));
        if (run_length < kShortestRun && at - own_start < kLongestPiece) {
            ++at;
            continue;
        }
        append_delta_piece(delta, text.substr(own_start, at - own_start), run_length, run_start);
        at += run_length;
        own_start = at;
    }
    if (own_start < at) append_delta_piece(delta, text.substr(own_start), 0, 0);
    return delta;
}

}  // namespace berth::controller
