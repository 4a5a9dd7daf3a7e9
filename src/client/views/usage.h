// What `berth usage` prints.
#pragma once

#include <string>
#include <vector>

#include "client/views/json.h"
#include "os/diagnostic.h"

namespace berth::views {

// Adds up the charges that agree in each of `keys`: user, account, queue or model. The largest bill
// comes first.
json::UsageRows group_usage(const std::vector<Charge>& charges, const Strings& keys);
std::string usage_csv(const json::UsageRows& rows, const Strings& keys);
// The rows, and then the accounts' budgets.
std::string usage_tables(const json::UsageRows& rows, const Strings& keys,
                         const UsageReport& usage_report, Palette palette);

}  // namespace berth::views
