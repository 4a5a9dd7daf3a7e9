// What the checks know of common commands.
#pragma once

#include <string_view>

#include "base/text.h"

namespace berth::checks {

bool is_shell_builtin(std::string_view name);
// A compiler or an MPI launcher, which a module is likely to bring.
bool is_toolchain(std::string_view name);
bool is_python(std::string_view name);
// Starts processes on a job's other nodes, or may.
bool reaches_other_nodes(std::string_view name);

// These take a command without its wrappers.

// The command's first operand, after its options.
std::string subcommand_of(const Strings& words);
// Whether the command only prints something about itself, as with --version and --help.
bool only_informs(const Strings& words);
bool sets_only_options(const Strings& words);
bool activates_conda(const Strings& words);
// "pip" for "python -m pip" too.
std::string tool_of(const Strings& words);
bool installs_packages(const Strings& words);
bool makes_environment(const Strings& words);
// True only if the command certainly compiles, since a site may hold the job for that.
bool compiles(const Strings& words);
// Whether the command may well make programs that it does not name.
bool may_build(const Strings& words);
// The value of any of these options, written with = or as the next word; empty if there is none.
Strings option_values(const Strings& words, const Strings& options);

}  // namespace berth::checks
