// The lines of sh that give a script's body what it expects of the scheduler that it was written
// for.
#pragma once

#include <string>

#include "dialects/translate/portable_spec.h"

namespace berth::translation {

struct Stage {
    const PortableSpec& portable;
    const Writing& writing;
    const Goal& goal;
    std::string_view body;
    bool is_same_dialect = false;  // so only what berth's own options have added is left to do
    bool has_functions = true;     // the body is read by the same shell
    std::optional<unsigned> umask;
};

// prologue.cpp. Empty if nothing is needed.
std::string prologue(const Stage& stage);
// What the new scheduler calls the job's number, and this task's index. Both are for double quotes.
std::string job_number(Dialect dialect, bool is_array);
std::string own_index(const Stage& stage);

// variables.cpp
// The exports of the old scheduler's variables. They may use $job_hosts, with a host for each task.
std::string old_variables(const Stage& stage);
// Whether the old scheduler's variable of that name is among those.
bool is_supplied(Dialect from, std::string_view name);

// launchers.cpp
// Functions in the place of those of srun, pbsdsh, blaunch and their kin that the body calls.
std::string launcher_functions(const Stage& stage);
Strings foreign_launchers(Dialect to);
// Less any that an earlier translation wrote, but with every line still at its number.
std::string without_launcher_functions(std::string_view script);

// Whether a line that is not a comment has that word.
bool mentions(std::string_view script, std::string_view word);

}  // namespace berth::translation
