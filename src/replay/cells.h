// The numbers, dates and durations in a table's cells, as schedulers, spreadsheets and data frames
// write them. A cell that could mean two things is refused, with the cause.
#pragma once

#include <optional>

#include "base/text.h"
#include "base/time.h"

namespace berth::replay {

// Whether the cell is empty, or is a word for no value, such as NaN or Unknown.
bool is_absent(std::string_view cell);

// What one cell cannot tell, and all of a table's dates together can.
struct DateStyle {
    enum class Order : std::uint8_t { unknown, day_first, month_first };

    Order order = Order::unknown;  // of a date such as 3/4/2027
    bool counts_days = false;      // a number is a spreadsheet's count of days, and not of seconds
};
DateStyle date_style_of(const Strings& dates);

// `column` is for messages.
double read_number(std::string_view cell, std::string_view column);
// Seconds from some fixed moment.
Seconds read_moment(std::string_view cell, std::string_view column, const DateStyle& style);
// Seconds, or [DAYS-]HH:MM:SS.
Seconds read_duration(std::string_view cell, std::string_view column, const DateStyle& style);

}  // namespace berth::replay
