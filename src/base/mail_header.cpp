#include "base/mail_header.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "base/utf8.h"

namespace berth {

std::string mail_header_text(std::string_view text) {
    constexpr std::size_t kLongestWord = 45;
    const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
    if (std::ranges::all_of(text, is_ascii) && !contains(text, "=?")) return std::string(text);

    Strings words{""};
    while (!text.empty()) {
        const std::string_view character = first_characters(text, 1);
        text.remove_prefix(character.size());
        if (words.back().size() > kLongestWord) words.emplace_back();
        for (const char c : character) {
            words.back() += is_letter(c) || is_digit(c)
                                ? std::string(1, c)
                                : formatted("={:02X}", static_cast<unsigned char>(c));
        }
    }
    return "=?utf-8?q?" + join(words, "?=\n =?utf-8?q?") + "?=";
}

}  // namespace berth
