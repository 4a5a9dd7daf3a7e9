// The lines of sh that give a script's body what it expects of the scheduler that it was written
// for.
#pragma once

#include <string>

#include "dialects/translate/portable_spec.h"

namespace berth::translation {

// What the prologue, and the report on it, are made from.
struct Context {
    const PortableSpec& portable;
    const Writing& writing;
    const Goal& goal;
    std::string_view body;
    bool is_same_dialect = false;  // so only what berth's own options have added is left to do
    bool has_functions = true;     // the body is read by the same shell
    std::optional<unsigned> umask;
};

// prologue.cpp. Empty if nothing is needed.
std::string prologue(const Context& context);
// What the new scheduler calls the job's number, and this task's index. Both are for double quotes.
std::string job_number(Dialect dialect, bool is_array);
std::string own_index(const Context& context);

// The highest descriptor that sh can name and that the script does not use.
int free_descriptor(std::string_view script);
// A line of sh that removes the file that `variable` names, and keeps it open as `descriptor` under
// a new path. So nothing is left behind, however the job ends.
std::string unlinked(std::string_view variable, int descriptor, const Program& program);
// The line that removes the folder that the prologue has made for $TMPDIR.
constexpr std::string_view kRemoveTmp = "trap 'rm -rf \"$job_tmp\"' EXIT\n";

// variables.cpp
// The exports of the old scheduler's variables. They may use $job_hosts, with a host for each task.
std::string old_variables(const Context& context);
// Whether the prologue can export the old scheduler's variable of that name.
bool is_supplied(Dialect from, std::string_view name);

// launchers.cpp
// A shell function for each launcher of another scheduler (srun, pbsdsh, blaunch) that the body
// calls.
std::string launcher_functions(const Context& context);
Strings foreign_launchers(Dialect to);
// The script with blank lines in place of the functions that an earlier translation wrote, so that
// every line keeps its number.
std::string without_launcher_functions(std::string_view script);

// Whether a line that is not a comment has that word.
bool mentions(std::string_view script, std::string_view word);

}  // namespace berth::translation
