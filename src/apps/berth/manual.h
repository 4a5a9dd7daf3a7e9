// Manual pages and shell completion, from the same tables as the help.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "dialects/options/grammar.h"

namespace berth::cli {

// In roff. For berth itself, `commands` are listed.
std::string manual_page(const Grammar& grammar, const std::vector<const Grammar*>& commands = {});
// "berth-run", "berth-sbatch": never the name of a real scheduler's page.
std::string manual_name(const Grammar& grammar);

// What may follow `words`, of which the last is being typed. With none, the shell offers files.
Strings completions(const Strings& words, const std::vector<const Grammar*>& commands);

}  // namespace berth::cli
