// What a dialect must provide for a submission, and the steps that all dialects share.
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

// `command_line` is in the dialect's grammar. A failure names the script and the line.
Draft read_request(const Conventions& conventions, const Script& script,
                   const Settings& command_line, const Origin& origin);

}  // namespace berth
