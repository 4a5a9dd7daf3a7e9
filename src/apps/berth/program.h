// What `berth` and `berth-submit` do around every command.
#pragma once

#include <string_view>

#include "base/text.h"

namespace berth::cli {

// `name` is the one that the program was called by. Returns the exit code.
using ProgramBody = int (*)(std::string_view name, const Strings& arguments);

// Sets the process up, runs `body`, and prints whatever error that fails with.
int run_program(int argc, char** argv, ProgramBody body);

}  // namespace berth::cli
