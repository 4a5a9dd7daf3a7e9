// Keeps a string as its differences from an earlier one. One user's submissions are mostly alike,
// so that takes a fraction of their size.
//
// A delta is a list of pieces. Each adds some bytes of its own, and then copies a run of the base:
//
//   own length (1 byte) | the own bytes | run's length (1 byte) | run's start in the base (2 bytes)
//
// Runs are found as in LZ77, through a table of where each four bytes of the base are.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace berth::controller {

class DeltaString {
public:
    DeltaString() = default;
    // With no base, `bytes` are the string itself.
    explicit DeltaString(std::string bytes, std::shared_ptr<const std::string> base = {})
        : bytes_(std::move(bytes)), base_(std::move(base)) {}

    std::string whole() const;
    // Without the base, which others share.
    std::size_t own_size() const { return bytes_.size(); }
    std::size_t base_size() const { return base_ ? base_->size() : 0; }

private:
    std::string bytes_;
    std::shared_ptr<const std::string> base_;
};

class DeltaEncoder {
public:
    // A string that is too unlike the base becomes the base for those that follow.
    DeltaString encode(std::string_view text);

private:
    static constexpr unsigned kTableBits = 10;

    static std::size_t slot_for(std::string_view text, std::size_t at);
    void set_base(std::string_view text);
    std::string delta_of(std::string_view text) const;

    std::shared_ptr<const std::string> base_;
    std::array<std::uint16_t, 1U << kTableBits> starts_{};  // in the base, by slot_for()
};

}  // namespace berth::controller
