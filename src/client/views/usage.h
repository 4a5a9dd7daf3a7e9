// What `berth usage` prints, and the API with it.
#pragma once

#include <string>
#include <vector>

#include "client/views/json.h"
#include "os/diagnostic.h"

namespace berth::views {

constexpr std::chrono::days kUsualUsagePeriod{30};

// The day from which usage "since 30d" counts. Bills are by whole days in UTC, so this is the day
// on which that time began, and the report covers 31 dates with today's.
Instant first_day_of_last(Seconds period, Instant now);
// What to add up by, from the names that a user has given. Refuses an unknown one.
Strings usage_keys(const Strings& names);

// Adds up the charges that agree in each of `keys`: user, account, queue or model. The largest bill
// comes first.
json::UsageRows group_usage(const std::vector<Charge>& charges, const Strings& keys);
std::string usage_csv(const json::UsageRows& rows, const Strings& keys);
// The rows, and then the accounts' budgets.
std::string usage_tables(const json::UsageRows& rows, const Strings& keys,
                         const UsageReport& usage_report, Palette palette);

}  // namespace berth::views
