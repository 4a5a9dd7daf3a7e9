// Cuts a shell script into its simple commands. It runs nothing, and refuses nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/checks/shell_words.h"

namespace berth::checks {

struct ShellCommand {
    Strings words;         // as written, with their quotes, but without redirections and keywords
    Strings outputs;       // the files that it is redirected to
    std::string document;  // its here-document
    std::string function;  // the function whose body it is in
    int line = 0;
    bool conditional = false;  // it may not run, or it runs in a subshell
    bool branched = false;     // it is conditional even once its function is called
    bool doubtful = false;     // it is likely to run, but the script may have exited with 0 by then
    bool may_fail = false;     // the script handles its failure, as with "||"
    bool background = false;
    // For the last command of a pipeline, the first one's program, as written.
    std::string pipe_source;
};

struct ShellText {
    std::vector<ShellCommand> commands;
    Strings functions;
    std::vector<int> broken_continuations;  // lines with a blank after their last backslash
    bool is_whole = true;                   // false if it was too long to read to its end
};

ShellText read_shell(std::string_view text);
// Empty unless the path is a regular file of modest size, since a pipe could block for ever.
std::string text_of_file(const std::string& path);

}  // namespace berth::checks
