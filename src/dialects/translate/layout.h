// Puts a script together again around new directives and a prologue.
#pragma once

#include <map>
#include <set>
#include <string>

#include "dialects/translate/portable_spec.h"

namespace berth::translation {

struct Edits {
    std::set<int> dropped;                // the lines of the directives that go
    std::set<int> quoted;                 // the dropped lines that stay as comments
    std::map<int, std::string> inserted;  // new directives, by the line that they replace
    std::string appended;                 // new directives that replace no line
    bool silences_others = false;         // comment out any other line that looks like a directive
};

struct Parts {
    std::string header;  // comments and directives, with no #! line
    std::string body;
};

// Applies the edits, and splits the script where the prologue goes.
Parts edited(std::string_view script, Dialect from, Dialect to, const Edits& edits);

// Whether the prologue can stand in the script itself. If not, sh runs it, and then the script.
bool takes_prologue(const Program& program);
std::string assembled(const Parts& parts, const Program& program, const std::string& prologue,
                      const Goal& goal);

}  // namespace berth::translation
