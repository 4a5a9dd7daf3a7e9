// Words to settings, in any of the three styles. Command lines and directives both come here.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "dialects/options/settings.h"

namespace berth {

struct Word {
    std::string text;
    Place place;
};

struct CommandLine {
    Settings settings;
    Strings operands;
    bool separated = false;  // the operands followed "--"
};

CommandLine parse_command_line(const Grammar& grammar, const Strings& arguments);
// Adds the options of one directive. A word that belongs to no option is an error.
void parse_directive(std::span<const Word> words, Settings& settings);

}  // namespace berth
