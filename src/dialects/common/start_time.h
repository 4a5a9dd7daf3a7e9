// "The next 14:30": a date with its larger fields left out.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.h"

namespace berth {

// `fields` is [[[year,] month,] day,] hour, minute, second, in local time. A moment that has
// passed rolls forward by the smallest field left out. Empty if there is no such date.
std::optional<Instant> next_moment(const std::vector<std::optional<std::int64_t>>& fields,
                                   Instant now);

}  // namespace berth
