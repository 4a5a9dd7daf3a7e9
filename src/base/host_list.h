// Host names in the bracket form that every scheduler uses: "gpu[01-04,7],login".
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace berth {

constexpr std::size_t kMaxHosts = 10'000;

Strings expand_hosts(std::string_view list);
// Keeps the order, and joins neighbours that differ only in a final number.
std::string compress_hosts(const Strings& hosts);
// "gpu10" after "gpu09", and "10.0.0.2" after "10.0.0.1". Empty if the name has no final number.
std::string next_host(std::string_view host);

}  // namespace berth
