// Cuts a directive into words: quotes group, a backslash escapes, and # starts a comment.
// Typographic quotes and blanks count as the plain ones that they replaced.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/encoding.h"
#include "dialects/options/parser.h"

namespace berth {

class WordCutter {
public:
    explicit WordCutter(bool hash_ends_a_word) : hash_ends_a_word_(hash_ends_a_word) {}

    // Reads `line` from byte `start`. Returns whether it ended in a backslash.
    bool feed(std::string_view line, int number, std::size_t start);
    // Refuses a quote that is still open.
    std::vector<Word> finish();

private:
    void extend(std::string_view text, Place place);
    void end_word();
    bool closes_quote(const Glyph& glyph, std::string_view rest) const;

    bool hash_ends_a_word_;
    std::vector<Word> words_;
    std::optional<Word> word_;
    std::optional<Glyph> quote_;
};

}  // namespace berth
