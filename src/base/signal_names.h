// Signals by name.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// "TERM", "sigterm" or "15".
int parse_signal(std::string_view text);
// "SIGTERM".
std::string signal_name(int number);

}  // namespace berth
