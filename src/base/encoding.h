// Text as editors, Windows and web pages leave it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace berth {

// Plain bytes with Unix line ends, from a file that may have a byte-order mark, be in UTF-16 or
// UTF-32, or end its lines in CRLF or CR. Binary content is returned as it is.
std::string decode_text(std::string_view bytes);

// One character, and the ASCII that it stands for if it is a typographic dash, quote or space.
struct Glyph {
    std::size_t length = 1;
    char plain = 0;  // 0 for a character that has no width and no meaning
    bool pasted = false;
};
// Knows UTF-8, and Windows-1252 for bytes that are not UTF-8.
Glyph first_glyph(std::string_view text);
// `text` with every such character replaced.
std::string plain_punctuation(std::string_view text);

}  // namespace berth
