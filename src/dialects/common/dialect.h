// Reads a script and its options, in any dialect, into a request.
#pragma once

#include <string>
#include <string_view>

#include "dialects/common/directives.h"
#include "dialects/common/draft.h"
#include "dialects/options/grammar.h"

namespace berth {

// What a scheduler's own command prints and returns when it refuses.
struct Refusal {
    std::string text;
    int exit_code = 1;
};

// All that differs between dialects at submission.
struct Conventions {
    Dialect dialect;
    const Grammar& grammar;
    DirectiveSyntax (*syntax)(const Settings& command_line, const Origin& origin);
    // Adds the settings that rank between the directives and the command line. May be null.
    void (*add_defaults)(const Script& script, const Settings& command_line, const Origin& origin,
                         Draft& draft);
    // Fills in draft.spec and the environment from draft.settings.
    void (*interpret)(const Script& script, const Origin& origin, Draft& draft);
};

const Conventions& conventions_of(Dialect dialect);
Dialect parse_dialect(std::string_view name);
// The dialect with the most directives in the script, or berth's own if there are none.
Dialect detect_dialect(const Script& script);

// `command_line` is in the dialect's grammar. A failure names the script and the line.
Draft draft_job(Dialect dialect, const Script& script, const Settings& command_line,
                const Origin& origin);
Draft draft_job(Dialect dialect, const Script& script, const Origin& origin);

}  // namespace berth
