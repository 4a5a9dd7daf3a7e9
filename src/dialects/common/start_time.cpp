#include "dialects/common/start_time.h"

#include <array>

namespace berth {

std::optional<Instant> next_moment(const std::vector<std::optional<std::int64_t>>& fields,
                                   Instant now) {
    struct Field {
        int std::tm::* member;
        int least;
        int most;
        int offset;
    };
    constexpr auto kFields = std::to_array<Field>({
        {&std::tm::tm_year, 1970, 2200, 1900},
        {&std::tm::tm_mon, 1, 12, 1},
        {&std::tm::tm_mday, 1, 31, 0},
        {&std::tm::tm_hour, 0, 23, 0},
        {&std::tm::tm_min, 0, 59, 0},
        {&std::tm::tm_sec, 0, 59, 0},
    });
    if (fields.size() < 3 || fields.size() > kFields.size()) return std::nullopt;

    std::tm calendar = local_calendar(now);
    const std::size_t left_out = kFields.size() - fields.size();
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const Field& field = kFields.at(left_out + i);
        const std::int64_t value = fields[i].value_or(-1);
        if (value < field.least || value > field.most) return std::nullopt;
        calendar.*field.member = static_cast<int>(value) - field.offset;
    }

    if (left_out > 0 && from_local_calendar(calendar) < std::chrono::floor<Seconds>(now)) {
        ++(calendar.*kFields.at(left_out - 1).member);
    }
    const Instant moment = from_local_calendar(calendar);
    const bool day_exists = left_out == 3 || local_calendar(moment).tm_mday == calendar.tm_mday;
    return day_exists ? std::optional(moment) : std::nullopt;
}

}  // namespace berth
