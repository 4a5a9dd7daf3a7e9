#include "replay/cells.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/format.h"
#include "base/units.h"

namespace berth::replay {
namespace {

// A spreadsheet counts days from the end of 1899. These are 1990 and 2100.
constexpr double kEarliestDayCount = 32874;
constexpr double kLatestDayCount = 73051;
constexpr double kSecondsInADay = 86400;

[[noreturn]] void refuse_cell(std::string_view cell, std::string_view column,
                              std::string_view problem, std::string fix) {
    fail(Code::bad_value, formatted("the {} is {}, which {}", column, in_quotes(cell), problem),
         std::move(fix));
}

// Empty if the cell is no number. Digits may be grouped, and the decimal mark may be a comma.
std::optional<double> to_table_number(std::string_view cell, std::string_view column) {
    if (!contains(cell, ",") && std::ranges::count(cell, '.') < 2) return to_decimal(cell);
    if (cell.find_first_not_of("0123456789.,") != std::string_view::npos) return std::nullopt;

    const std::size_t last = cell.find_last_of(".,");
    const char mark = cell[last];
    const bool has_one_mark = cell.find_first_of(".,") == last;
    if (has_one_mark && cell.size() - last == 4 && last <= 3 && !cell.starts_with('0')) {
        refuse_cell(cell, column, "is ambiguous: its comma may mark thousands or decimals",
                    "save the file with no thousands separator, and with a point for decimals");
    }

    // A mark that is repeated groups the digits.
    const bool is_decimal_mark = std::ranges::count(cell, mark) == 1;
    const auto groups = split(is_decimal_mark ? cell.substr(0, last) : cell, ".,");
    if (std::any_of(groups.begin() + 1, groups.end(), [](auto group) { return group.size() != 3; }))
        return std::nullopt;
    const std::string whole = join({groups.begin(), groups.end()}, "");
    return to_decimal(is_decimal_mark ? formatted("{}.{}", whole, cell.substr(last + 1)) : whole);
}

struct WrittenDate {
    std::array<int, 3> numbers{};  // in the order written; a month's name is its number
    bool is_year_first = false;
    DateStyle::Order order = DateStyle::Order::unknown;  // if its own form tells
    std::string_view time;
};

std::optional<int> month_named(std::string_view name) {
    const Strings months = items("jan feb mar apr may jun jul aug sep oct nov dec", " ");
    const auto found = std::ranges::find(months, lower(name));
    if (found == months.end()) return std::nullopt;
    return static_cast<int>(found - months.begin()) + 1;
}

// "2027-01-30", "2027/1/30", "30.01.2027", "1/30/27" or "30-Jan-2027", and then perhaps a time.
std::optional<WrittenDate> to_written_date(std::string_view cell) {
    using Order = DateStyle::Order;
    const std::size_t end = std::min({cell.find(' '), cell.find('T', 8), cell.size()});
    const auto parts = split(trim_end(cell.substr(0, end), ","), "-/.");
    if (parts.size() != 3) return std::nullopt;

    WrittenDate date{.is_year_first = parts[0].size() == 4,
                     .time = trim(cell.substr(std::min(end + 1, cell.size())))};
    for (std::size_t at = 0; at < parts.size(); ++at) {
        const auto month = at == 1 ? month_named(parts[at]) : std::nullopt;
        if (!month && (!all_digits(parts[at]) || parts[at].size() > 4)) return std::nullopt;
        date.numbers.at(at) = month ? *month : parse_count(parts[at]);
        if (month) date.order = Order::day_first;
    }

    if (date.is_year_first) return date;
    if (date.numbers[0] > 12 || cell[parts[0].size()] == '.') date.order = Order::day_first;
    if (date.numbers[1] > 12) date.order = Order::month_first;
    return date;
}

// "+02:00", "-0500", "Z" or "UTC".
std::optional<Seconds> to_zone_offset(std::string_view zone) {
    if (zone.empty() || is_among(zone, {"z", "utc", "gmt"})) return Seconds{0};
    const std::string digits = replaced(zone.substr(1), ":", "") + (zone.size() == 3 ? "00" : "");
    const bool has_sign = zone.starts_with('+') || zone.starts_with('-');
    if (!has_sign || digits.size() != 4 || !all_digits(digits)) {
        // A zone's name, such as CET, is the same for most of a trace.
        return std::ranges::all_of(zone, is_letter) ? std::optional(Seconds{0}) : std::nullopt;
    }
    const int minutes = (parse_count(digits.substr(0, 2)) * 60) + parse_count(digits.substr(2));
    return std::chrono::minutes{zone.starts_with('-') ? -minutes : minutes};
}

// "14:00", "14:00:05.25+02:00" or "2:00:05 PM", as the time since midnight in UTC.
std::optional<Seconds> to_time_of_day(std::string_view written) {
    constexpr std::chrono::hours kHalfDay{12};
    if (written.empty()) return Seconds{0};
    const std::string text = lower(written);
    const std::size_t end = std::min(text.find_first_not_of("0123456789:.,"), text.size());
    const std::string clock = text.substr(0, std::min(text.find_first_of(".,"), end));
    const auto colons = std::ranges::count(clock, ':');
    auto time = to_clock(clock, Seconds{colons == 1 ? 60 : 1}, 3);
    if (!time || colons == 0 || *time > 2 * kHalfDay) return std::nullopt;

    std::string_view rest = trim(std::string_view(text).substr(end));
    if (rest.starts_with("am") || rest.starts_with("pm")) {
        time = (*time % kHalfDay) + (rest.starts_with("pm") ? kHalfDay : std::chrono::hours{0});
        rest = trim(rest.substr(2));
    }
    const auto offset = to_zone_offset(cut(rest, ' ').before);
    return offset ? std::optional(*time - *offset) : std::nullopt;
}

std::optional<Seconds> to_moment(const WrittenDate& date, DateStyle::Order order) {
    constexpr int kFirstShortYear = 70;
    auto [year, month, day] = date.numbers;
    if (!date.is_year_first) {
        std::swap(year, day);
        if (order == DateStyle::Order::month_first) std::swap(month, day);
        if (year < 100) year += year < kFirstShortYear ? 2000 : 1900;
    }
    if (month > 12 || day > 31) return std::nullopt;

    const std::chrono::year_month_day calendar = std::chrono::year{year} / month / day;
    const auto time = to_time_of_day(date.time);
    if (!calendar.ok() || !time) return std::nullopt;
    return std::chrono::sys_days{calendar}.time_since_epoch() + *time;
}

Seconds seconds_from_number(double number, std::string_view cell, std::string_view column) {
    constexpr double kMostSeconds = 1e11;
    if (number >= kMostSeconds) {
        refuse_cell(cell, column, "is too large for seconds, and may be in milliseconds",
                    "give it in seconds");
    }
    return Seconds{std::llround(number)};
}

}  // namespace

bool is_absent(std::string_view cell) {
    static const Strings kWords = items(
        "unknown none unlimited partition_limit invalid na n/a #n/a <na> null nan -nan nat inf -1 "
        "-1.0 -",
        " ");
    return cell.empty() || is_among(lower(cell), kWords);
}

DateStyle date_style_of(const Strings& dates) {
    constexpr std::size_t kDecimalsOfATime = 4;
    DateStyle style;
    bool are_day_counts = true;
    bool has_time_as_fraction = false;
    std::set<std::array<int, 3>> days;
    for (const std::string& cell : dates) {
        const std::string plain = replaced(cell, ",", ".");
        const double number = to_decimal(plain).value_or(0);
        are_day_counts = are_day_counts && number >= kEarliestDayCount && number < kLatestDayCount;
        const std::size_t decimals = trim_end(cut(plain, '.').after, "0").size();
        has_time_as_fraction = has_time_as_fraction || decimals >= kDecimalsOfATime;

        const auto date = number == 0 ? to_written_date(cell) : std::nullopt;
        if (!date || date->is_year_first) continue;
        days.insert(date->numbers);
        if (style.order == DateStyle::Order::unknown) style.order = date->order;
    }

    style.counts_days = are_day_counts && has_time_as_fraction;
    // Within one day, either order gives the same waits.
    if (days.size() == 1 && style.order == DateStyle::Order::unknown)
        style.order = DateStyle::Order::day_first;
    return style;
}

double read_number(std::string_view cell, std::string_view column) {
    if (const auto number = to_table_number(cell, column)) return *number;
    const bool is_shortened = cell.size() > 1 && contains("KMG", cell.substr(cell.size() - 1)) &&
                              to_decimal(cell.substr(0, cell.size() - 1));
    if (is_shortened) {
        refuse_cell(cell, column, "is ambiguous: it has been rounded, to thousands or to 1024s",
                    "with sacct, use --noconvert");
    }
    refuse_cell(cell, column, "is not a number", "give a number of zero or more");
}

Seconds read_moment(std::string_view cell, std::string_view column, const DateStyle& style) {
    constexpr std::size_t kFullDigits = 10;
    if (const auto date = to_written_date(cell); date && !to_table_number(cell, column)) {
        const bool has_own_order = date->order != DateStyle::Order::unknown;
        if (!date->is_year_first && style.order == DateStyle::Order::unknown) {
            refuse_cell(
                cell, column,
                "is ambiguous: no date in the file shows whether the day or the month comes first",
                "save the dates like 2027-01-30 14:00:00");
        }
        if (!date->is_year_first && has_own_order && date->order != style.order) {
            refuse_cell(cell, column,
                        "has its day and month in the other order than an earlier date",
                        "save the dates like 2027-01-30 14:00:00");
        }
        if (const auto moment = to_moment(*date, style.order)) return *moment;
        refuse_cell(cell, column, "is not a date and time", "write it like 2027-01-30 14:00:00");
    }

    if (style.counts_days)
        return Seconds{
            std::llround(to_decimal(replaced(cell, ",", ".")).value_or(0) * kSecondsInADay)};
    if (const std::size_t exponent = cell.find("E+"); exponent < kFullDigits) {
        refuse_cell(cell, column, "is ambiguous: a spreadsheet has rounded its last digits away",
                    "give that column the format of a whole number, and save it again");
    }
    return read_duration(cell, column, {});
}

Seconds read_duration(std::string_view cell, std::string_view column, const DateStyle& style) {
    if (const auto number = to_table_number(cell, column)) {
        if (style.counts_days && *number != std::floor(*number)) {
            refuse_cell(cell, column,
                        "is ambiguous: the dates count days, so this may be days or seconds",
                        "give it in whole seconds, or as HH:MM:SS");
        }
        return seconds_from_number(*number, cell, column);
    }

    // After days come hours, however few fields there are. Python writes "2 days 03:00:00".
    std::string text = replaced(replaced(replaced(cell, ",", ""), " days ", "-"), " day ", "-");
    if (contains(text, ":")) text = text.substr(0, text.find('.'));
    std::string clock = replaced(text, "-", ":");
    while (contains(text, "-") && std::ranges::count(clock, ':') < 3) clock += ":0";
    const auto length = to_clock(clock, Seconds{1}, 4);
    if (length && contains(clock, ":") && std::ranges::count(text, '-') <= 1) return *length;
    refuse_cell(cell, column, "is not a time", "give seconds, HH:MM:SS or 2027-01-30T14:00:00");
}

}  // namespace berth::replay
