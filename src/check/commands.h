// What the checks know of common commands.
#pragma once

#include <string_view>

#include "check/shell_state.h"

namespace berth {

bool is_shell_builtin(std::string_view name);
// A compiler or an MPI launcher, which a module is likely to bring.
bool is_toolchain(std::string_view name);
bool is_python(std::string_view name);
// Starts processes on a job's other nodes, or may.
bool reaches_other_nodes(std::string_view name);
// Runs the program that is named among its operands.
bool is_wrapper(std::string_view name);

bool installs_packages(const Strings& words);
bool compiles(const Strings& words);
// Other than its output, and those that it names.
bool may_write_files(const Invocation& call);
// The value of any of these options, written with = or as the next word; empty if there is none.
Strings option_values(const Strings& words, const Strings& options);

}  // namespace berth
