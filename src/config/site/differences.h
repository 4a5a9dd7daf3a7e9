// What differs between two valid site files, whatever their layout and comments.
#pragma once

#include <string>

#include "base/text.h"

namespace berth {

// A line for each difference: "+ [[queues]] long", "~ [[queues]] main: max_time = '2d', was '1d'".
Strings site_differences(const std::string& before, const std::string& after);

}  // namespace berth
