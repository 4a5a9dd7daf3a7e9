// UTF-8 text as characters, and as the columns that it takes on a terminal. utf8proc decides both,
// whatever the user's locale. A byte that belongs to no valid character counts as a character of
// its own, one column wide, so no function here drops or changes a byte.
#pragma once

#include <cstddef>
#include <string_view>

namespace berth {

// The bytes in the valid character that starts `text`; 0 if it starts with none.
std::size_t utf8_length(std::string_view text);
// The bytes at the end of `text` that start a character which is not all there.
std::size_t incomplete_ending(std::string_view text);

std::size_t count_characters(std::string_view text);
std::string_view first_characters(std::string_view text, std::size_t count);
std::string_view last_characters(std::string_view text, std::size_t count);

// A Chinese character takes two columns, and a combining accent takes none.
std::size_t display_width(std::string_view text);
// The longest start of `text` whose display width is at most `columns`.
std::string_view first_columns(std::string_view text, std::size_t columns);

}  // namespace berth
