// A command as it will run, with wrappers such as time, srun and apptainer taken off it.
#pragma once

#include "base/environment.h"
#include "client/checks/shell_reader.h"

namespace berth::checks {

struct Invocation {
    const ShellCommand* source = nullptr;
    Environment assigned;           // for this command alone, also by its wrappers
    Strings words;                  // of the innermost command
    std::string name;               // the first word's last part
    std::vector<Strings> wrappers;  // each one's own words, outermost first
    Strings outputs;
    std::string image;       // the container that it runs in
    bool is_nested = false;  // it is from another command's text, as with bash -c
    bool is_guess = false;   // a wrapper may yet run it in another environment

    bool is_certain() const { return !source->conditional && !source->may_fail; }
    bool is(const Strings& names) const { return is_among(name, names); }
    // The verb and operands of a module command: {"load", "gcc"} for "module -q load gcc". Empty
    // for any other command.
    Strings module_words() const;
};

// Moves the wrappers out of `words`. A folder that they change to is assigned to PWD, as written.
void take_off_wrappers(Invocation& call);
// The innermost command, without expanding anything. Empty if it only assigns.
Strings innermost_words(const ShellCommand& command);

}  // namespace berth::checks
