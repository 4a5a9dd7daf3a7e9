// Environment variables as a value.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace berth {

using Environment = std::map<std::string, std::string, std::less<>>;

// Empty if the variable is not set.
std::string variable(const Environment& environment, std::string_view name);
// "NAME=VALUE" for each variable.
Strings assignments(const Environment& environment);

}  // namespace berth
