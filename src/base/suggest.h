// "Did you mean", for misspelt names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.h"

namespace berth {

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view left, std::string_view right);
// The candidate that `word` is plausibly a typing mistake for; empty if there is none.
std::string nearest(std::string_view word, const Strings& candidates);
// "did you mean 'x'?", or else the choices.
std::string suggestion(std::string_view word, const Strings& candidates);
// Fails unless `word` is one of the `choices`. `what` is the kind of thing, as in "a GPU mode".
void require_one_of(std::string_view word, const Strings& choices, std::string_view what);

}  // namespace berth
