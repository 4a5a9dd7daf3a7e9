// This process's own environment variables and arguments.
#pragma once

#include <string>

#include "base/environment.h"

namespace berth {

Environment own_environment();
// This process's arguments, joined by blanks, and cut short if they are very long.
std::string own_command_line();
// Empty if the variable is not set.
std::string own_variable(const char* name);

}  // namespace berth
