// Counts, sizes and durations as people write them. Every parser fails with Code::bad_value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace berth {

using Mib = std::int64_t;

// The largest count of CPUs, GPUs, tasks or nodes in one job.
constexpr int kMaxCount = 1'000'000;

enum class SizeUnit : std::uint8_t { bytes, kib, mib, gib, tib, pib };

// Digits only, and small enough that sums and unit conversions cannot overflow.
std::optional<std::int64_t> to_number(std::string_view text);
// From 0 to 1e15, with a point if need be.
std::optional<double> to_decimal(std::string_view text);
std::int64_t parse_number(std::string_view text, std::int64_t least, std::int64_t most);
int parse_count(std::string_view text);
int parse_positive(std::string_view text);
// `left * right`, refused if it passes kMaxCount.
int multiply_counts(int left, int right);
constexpr int divide_up(int total, int part) { return (total + part - 1) / part; }

// "32G", "2.5gb", "4GiB": powers of 1024, rounded up to a MiB. A bare number is in `bare`.
Mib parse_size(std::string_view text, SizeUnit bare);
SizeUnit parse_size_unit(std::string_view text);
// "500M", "32G", "1.5T".
std::string format_size(Mib size);

// Colon-separated numbers, the last of them in `unit`s: "1:30" is 90 units. Four fields start with
// days. Empty unless `text` has between one and `most_fields` fields.
std::optional<Seconds> to_clock(std::string_view text, Seconds unit, std::size_t most_fields);
// berth's own form: "90s", "1h30m", "2d" or "HH:MM:SS". The schedulers disagree about a bare
// number and about "1:30", so those are refused.
Seconds parse_duration(std::string_view text);
// A whole number that may be negative.
int parse_signed(std::string_view text);

}  // namespace berth
