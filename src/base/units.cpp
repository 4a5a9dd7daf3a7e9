#include "base/units.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"

namespace berth {
namespace {

constexpr Seconds kLongestDuration = std::chrono::hours{24 * 365 * 100};
constexpr double kLargestSizeMib = 1ULL << 40U;

std::optional<SizeUnit> to_size_unit(std::string_view text) {
    const std::string unit = lower(text);
    if (unit == "b") return SizeUnit::bytes;
    if (unit.empty()) return std::nullopt;
    const std::size_t power = std::string_view("kmgtp").find(unit.front());
    if (power == std::string_view::npos || !is_among(unit.substr(1), {"", "b", "i", "ib"})) {
        return std::nullopt;
    }
    return static_cast<SizeUnit>(power + 1);
}

std::optional<Seconds> to_suffixed_duration(std::string_view text) {
    constexpr std::string_view kSuffixes = "smhd";
    constexpr std::array kLengths{1, 60, 3600, 86400};
    Seconds total{0};
    do {
        const std::size_t end = text.find_first_of(kSuffixes);
        const auto number = to_number(text.substr(0, end));
        if (end == std::string_view::npos || !number) return std::nullopt;
        total += Seconds{*number * kLengths.at(kSuffixes.find(text[end]))};
        if (total > kLongestDuration) return std::nullopt;
        text.remove_prefix(end + 1);
    } while (!text.empty());
    return total;
}

}  // namespace

std::optional<std::int64_t> to_number(std::string_view text) {
    if (!all_digits(text) || text.size() > 12) return std::nullopt;
    std::int64_t number = 0;
    for (const char digit : text) number = (number * 10) + (digit - '0');
    return number;
}

std::optional<double> to_decimal(std::string_view text) {
    double value = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool is_one =
        error == std::errc{} && end == text.data() + text.size() && value >= 0 && value <= 1e15;
    return is_one ? std::optional(value) : std::nullopt;
}

std::int64_t parse_number(std::string_view text, std::int64_t least, std::int64_t most) {
    const bool negative = text.starts_with('-');
    auto number = to_number(text.substr(negative || text.starts_with('+') ? 1 : 0));
    if (number && negative) number = -*number;
    if (number && *number >= least && *number <= most) return *number;
    fail(Code::bad_value,
         formatted("{} is {}", in_quotes(text),
                   number || all_digits(text) ? "out of range" : "not a whole number"),
         formatted("give a whole number from {} to {}", least, most));
}

int parse_count(std::string_view text) {
    return static_cast<int>(parse_number(text, 0, kMaxCount));
}

int parse_positive(std::string_view text) {
    return static_cast<int>(parse_number(text, 1, kMaxCount));
}

int multiply_counts(int left, int right) {
    const std::int64_t product = std::int64_t{left} * right;
    if (product <= kMaxCount) return static_cast<int>(product);
    fail(Code::too_large, formatted("{} times {} is more than one job can have", left, right),
         formatted("ask for at most {} CPUs, GPUs or tasks", kMaxCount));
}

Mib parse_size(std::string_view text, SizeUnit bare) {
    const std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
    const auto suffix = trim(text.substr(digits.size()));
    const auto unit = suffix.empty() ? bare : to_size_unit(suffix);
    double number = 0;
    const char* last = digits.c_str() + digits.size();
    const auto [end, status] = std::from_chars(digits.c_str(), last, number);

    if (!unit || status != std::errc{} || end != last) {
        fail(Code::bad_value, formatted("{} is not a size", in_quotes(text)),
             "give a number and a unit, such as 500MB or 32GB");
    }

    const double mib = std::ceil(std::ldexp(number, 10 * (static_cast<int>(*unit) - 2)));
    if (mib > kLargestSizeMib) {
        fail(Code::bad_value, formatted("{} is larger than any machine", in_quotes(text)),
             "check the number and its unit");
    }
    return static_cast<Mib>(mib);
}

SizeUnit parse_size_unit(std::string_view text) {
    if (const auto unit = to_size_unit(text)) return *unit;
    fail(Code::bad_value, formatted("{} is not a unit of size", in_quotes(text)),
         "use one of: KB, MB, GB, TB");
}

std::string format_size(Mib size) {
    if (size < 1024) return formatted("{}M", size);
    const bool tera = size >= Mib{1024} * 1024;
    const Mib tenths = size * 10 / (tera ? 1024 * 1024 : 1024);
    const std::string fraction = tenths % 10 == 0 ? "" : formatted(".{}", tenths % 10);
    return formatted("{}{}{}", tenths / 10, fraction, tera ? 'T' : 'G');
}

std::optional<Seconds> to_clock(std::string_view text, Seconds unit, std::size_t most_fields) {
    constexpr std::array kWeights{1, 60, 3600, 86400};
    const auto fields = split(text, ":");
    if (fields.size() > most_fields) return std::nullopt;
    Seconds total{0};
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const auto number = to_number(fields[i]);
        if (!number || *number > kLongestDuration.count()) return std::nullopt;
        total += unit * *number * kWeights.at(fields.size() - 1 - i);
    }
    return total <= kLongestDuration ? std::optional(total) : std::nullopt;
}

Seconds parse_duration(std::string_view text) {
    const auto duration = split(text, ":").size() == 3 ? to_clock(text, Seconds{1}, 3)
                                                       : to_suffixed_duration(lower(text));
    if (duration) return *duration;
    fail(Code::bad_value, formatted("{} is not a duration", in_quotes(text)),
         "give units, as in 90s, 45m, 1h30m or 2d, or write HH:MM:SS");
}

int parse_signed(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    const auto size =
        static_cast<int>(parse_number(text.substr(is_negative ? 1 : 0), 0, INT32_MAX));
    return is_negative ? -size : size;
}

}  // namespace berth
