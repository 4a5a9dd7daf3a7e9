// The parts of `berth usage --json` that the API has too.
#pragma once

#include "client/views/json/values.h"

namespace berth::json {

Json usage_rows_json(const UsageRows& rows, const Strings& keys);
Json budgets_json(const std::vector<Budget>& budgets);

}  // namespace berth::json
