// The daemons' log, on stderr.
#pragma once

#include <string_view>

namespace berth {

void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace berth
