// Text as editors, Windows and web pages leave it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace berth {

// A file's text, with Unix line ends and no byte-order mark. UTF-16 and UTF-32 become UTF-8 if they
// start with their mark. Any other bytes stay as they are, valid UTF-8 or not, and so does all of a
// file that holds binary data. Refuses UTF-16 that is damaged or has no mark, and names `file`.
std::string decode_text(std::string_view bytes, std::string_view file);

// One character, and the ASCII that it stands for if it is a typographic dash, quote or space.
struct Glyph {
    std::size_t length = 1;
    char plain = 0;       // 0 for a character that has no width and no meaning
    bool pasted = false;  // it is typographic, and `plain` is its replacement
};
// Knows UTF-8, and Windows-1252 for bytes that are not UTF-8.
Glyph first_glyph(std::string_view text);
// `text` with ASCII in place of every typographic dash, quote and space.
std::string plain_punctuation(std::string_view text);

}  // namespace berth
