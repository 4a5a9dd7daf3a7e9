// Slurm's dates: a day and a time of day, in either order, of which one may be left out.
#include <array>

#include "base/units.h"
#include "dialects/common/start_time.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

using Numbers = std::vector<std::optional<std::int64_t>>;

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr auto kNamedHours = std::to_array<std::pair<std::string_view, int>>(
    {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}});
constexpr auto kOffsetUnits = std::to_array<std::pair<std::string_view, int>>(
    {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}});

bool take_word(std::string_view& text, std::string_view word) {
    if (!text.starts_with(word)) return false;
    text.remove_prefix(word.size());
    return true;
}

std::string_view take_run(std::string_view& text, std::string_view characters) {
    const std::string_view run = text.substr(0, text.find_first_not_of(characters));
    text.remove_prefix(run.size());
    return run;
}

Numbers numbers_in(std::string_view text, std::string_view separators) {
    Numbers numbers;
    for (const auto part : split(text, separators)) numbers.push_back(to_number(part));
    return numbers;
}

// What follows "now": nothing, "+90", "+5minutes" or "-1hour".
std::optional<Seconds> to_offset(std::string_view typed) {
    const std::string joined = replaced(typed, " ", "");
    std::string_view text = joined;
    if (text.empty()) return Seconds{0};
    const bool is_back = take_word(text, "-");
    if (!is_back && !take_word(text, "+")) return std::nullopt;
    const std::string_view digits = take_run(text, kDecimalDigits);
    for (const auto& [name, length] : kOffsetUnits) {
        if (!name.starts_with(text)) continue;
        const auto offset = to_clock(digits, Seconds{length}, 1);
        return offset && is_back ? -*offset : offset;
    }
    return std::nullopt;
}

// Hour, minute and second from "16:00", "16:00:30", "4pm" or "noon". It takes nothing, and returns
// nothing, if the text starts otherwise.
Numbers take_clock(std::string_view& text) {
    for (const auto& [name, hour] : kNamedHours) {
        if (take_word(text, name)) return {hour, 0, 0};
    }
    std::string_view rest = text;
    Numbers clock = numbers_in(take_run(rest, "0123456789:"), ":");
    take_run(rest, " ");
    const bool is_afternoon = take_word(rest, "pm");
    const bool has_twelve_hours = is_afternoon || take_word(rest, "am");
    if (clock.size() > 3 || (clock.size() == 1 && !has_twelve_hours)) return {};

    clock.resize(3, 0);
    if (auto& hour = clock[0]; hour && has_twelve_hours)
        hour = (*hour % 12) + (is_afternoon ? 12 : 0);
    text = rest;
    return clock;
}

Numbers day_of(Instant now, int days_later) {
    std::tm calendar = local_calendar(now);
    calendar.tm_mday += days_later;
    calendar.tm_hour = 12;  // which a change of the clocks leaves in the same day
    calendar = local_calendar(from_local_calendar(calendar));
    return {calendar.tm_year + 1900, calendar.tm_mon + 1, calendar.tm_mday};
}

// [Year,] month and day from "2027-01-30", "01/30[/27]", "01.30[.27]", "0130[27]" or "today".
Numbers take_day(std::string_view& text, Instant now) {
    if (take_word(text, "today")) return day_of(now, 0);
    if (take_word(text, "tomorrow")) return day_of(now, 1);

    constexpr std::size_t kYearLength = 4;
    const std::string_view first = text.substr(0, text.find_first_not_of("0123456789-"));
    if (first.find('-') == kYearLength && split(first, "-").size() >= 3) {
        Numbers day;
        for (int field = 0; field < 3; ++field) {
            take_word(text, "-");
            day.push_back(to_number(take_run(text, kDecimalDigits)));
        }
        return day;
    }

    const std::string_view typed = take_run(text, "0123456789./");
    Numbers day = numbers_in(typed, "./");
    if (day.size() == 1 && typed.size() % 2 == 0) {
        day.clear();
        for (std::size_t at = 0; at < typed.size(); at += 2)
            day.push_back(to_number(typed.substr(at, 2)));
    }
    const auto year = day.size() == 3 ? day.back() : std::nullopt;
    if (year) return {2000 + (*year % 2000), day[0], day[1]};
    return day.size() == 2 ? day : Numbers{};
}

// What is left out is taken so that the moment is the next one, or with `looks_back` a recent one.
std::optional<Instant> to_moment(std::string_view text, Instant now, bool looks_back) {
    if (take_word(text, "now")) {
        const auto offset = to_offset(text);
        return offset ? std::optional(now + *offset) : std::nullopt;
    }
    if (take_word(text, "uts")) {
        const auto since_1970 = to_clock(text, Seconds{1}, 1);
        return since_1970 ? std::optional(Instant{*since_1970}) : std::nullopt;
    }

    Numbers clock = take_clock(text);
    if (!clock.empty()) take_run(text, " -");
    const bool has_day = clock.empty() || !text.empty();
    Numbers fields = has_day ? take_day(text, now) : Numbers{};
    if (has_day && fields.empty()) return std::nullopt;
    if (clock.empty()) {
        const bool has_clock = !text.empty();
        take_run(text, " -");
        if (!text.starts_with("teatime")) take_word(text, "t");
        clock = has_clock ? take_clock(text) : Numbers{0, 0, 0};
    }
    if (clock.empty() || !text.empty()) return std::nullopt;

    const Numbers today = day_of(now, 0);
    if (looks_back && fields.empty()) fields = today;
    if (looks_back && fields.size() == 2)
        fields.insert(fields.begin(), today[0].value_or(0) - (fields[0] > today[1] ? 1 : 0));
    fields.insert(fields.end(), clock.begin(), clock.end());
    return next_moment(fields, now);
}

}  // namespace

Instant parse_begin(std::string_view text, Instant now) {
    if (const auto moment = to_moment(lower(trim(text)), now, false)) return *moment;
    fail(Code::bad_value, in_quotes(text) + " is not a time",
         "write it like 16:00, now+1hour or 2027-01-30T09:00");
}

Instant parse_past(std::string_view text, Instant now) {
    if (const auto moment = to_moment(lower(trim(text)), now, true)) return *moment;
    fail(Code::bad_value, in_quotes(text) + " is not a time",
         "write it like 14:00, now-2days or 2027-01-30T09:00");
}

}  // namespace berth::slurm
