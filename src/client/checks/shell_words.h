// The parts of one word of a shell script.
#pragma once

#include <string_view>

#include "base/text.h"

namespace berth::checks {

// Stands in a value for a part that only running the script would tell.
constexpr char kUnknown = '\x01';
inline bool is_known(std::string_view value) {
    return value.find(kUnknown) == std::string_view::npos;
}

// Just past the quotation or substitution that starts at `at`, or past one character.
std::size_t end_of_piece(std::string_view text, std::size_t at);
// The variable's name that `text` starts with.
std::string_view leading_name(std::string_view text);
// Every run of letters, digits and underscores.
Strings names_in(std::string_view text);
// The NAME of a word such as "NAME=VALUE"; empty for any other word.
std::string_view assigned_name(std::string_view word);
// The commands of a word that is all one substitution, as "$(date)" is; empty for any other.
std::string_view substituted_text(std::string_view word);
// `list` has a blank before and after each name.
bool is_listed(std::string_view name, std::string_view list);

}  // namespace berth::checks
