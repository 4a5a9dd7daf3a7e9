// Cuts a shell script into its simple commands. It runs nothing, and refuses nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace berth {

struct ShellCommand {
    Strings words;  // as written, with their quotes, but without redirections and keywords
    int line = 0;
    bool conditional = false;  // it may not run, or it runs in a subshell
    bool may_fail = false;     // the script has something else in store if it does
    bool background = false;
};

struct ShellText {
    std::vector<ShellCommand> commands;
    Strings functions;
    std::vector<int> broken_continuations;  // lines with a blank after their last backslash
};

ShellText read_shell(std::string_view text);
// Just past the quotation or substitution that starts at `at`, or past one character.
std::size_t end_of_piece(std::string_view text, std::size_t at);
// Of a word such as "NAME=VALUE"; empty for any other.
std::string_view assigned_name(std::string_view word);

}  // namespace berth
