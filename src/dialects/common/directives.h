// Finds a script's directives and cuts them into words, by each scheduler's own rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/draft.h"
#include "dialects/options/parser.h"

namespace berth {

struct DirectiveSyntax {
    std::string prefix;
    std::string old_prefix;  // an older prefix that is still read
    bool may_be_indented = false;
    bool may_follow_commands = false;
    bool colon_is_comment = false;      // a line that starts with ':' is not a command
    bool must_start_with_dash = false;  // any other directive is skipped
    bool hash_ends_a_word = false;      // "a#b" is "a" and a comment
    bool lines_continue = false;        // after a final backslash
};

// Adds the directives that the scheduler would read to draft.settings, and a finding for each
// that it would skip in silence.
void read_directives(std::string_view script, const DirectiveSyntax& syntax, Draft& draft);

struct DirectiveCount {
    int count = 0;
    int in_header = 0;  // above the first command
    int first_line = 0;
};
// Like read_directives(), it leaves out those in a here-document or in quotes, which are another
// job's.
DirectiveCount count_directives(std::string_view script, const DirectiveSyntax& syntax);

// The interpreter and its argument, from a #! line anywhere above the first command.
Strings interpreter_of(std::string_view script);
// The first line that is neither blank nor a comment.
std::string first_command(std::string_view script);

}  // namespace berth
