// Guesses at what a mistaken option was meant to be.
#pragma once

#include <string>
#include <string_view>

#include "dialects/options/parser.h"

namespace berth {

// The option that `typed` is a typing mistake for, or another scheduler's name for. May be empty.
std::string likely_option(const Grammar& grammar, std::string_view typed);

// The fix for a word that belongs to no option. `option` is the preceding option, as it was typed.
std::string fix_for_stray_word(const Word& word, std::string_view option, const Settings& settings);

}  // namespace berth
