// This process's own environment variables.
#pragma once

#include <string>

#include "base/environment.h"

namespace berth {

Environment own_environment();
// Empty if the variable is not set.
std::string own_variable(const char* name);

}  // namespace berth
