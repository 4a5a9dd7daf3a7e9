#include "base/utf8.h"

#include <utf8proc.h>

#include <algorithm>

namespace berth {
namespace {

constexpr std::size_t kLongestCharacter = 4;

struct Character {
    std::size_t bytes = 1;
    utf8proc_int32_t code_point = -1;  // -1 for a byte that is not valid UTF-8
};

// `text` is not empty.
Character first_character(std::string_view text) {
    Character character;
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                         &character.code_point);
    if (length <= 0) return {};
    character.bytes = static_cast<std::size_t>(length);
    return character;
}

std::size_t columns_of(Character character) {
    if (character.bytes == 1) return 1;
    return static_cast<std::size_t>(utf8proc_charwidth(character.code_point));
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
    if (text.empty()) return 0;
    const Character character = first_character(text);
    return character.code_point < 0 ? 0 : character.bytes;
}

std::size_t incomplete_ending(std::string_view text) {
    for (std::size_t length = 1; length < kLongestCharacter && length <= text.size(); ++length) {
        const std::string_view ending = text.substr(text.size() - length);
        const auto announced = utf8proc_utf8class[static_cast<unsigned char>(ending.front())];
        if (announced > std::ssize(ending)) return length;
        if (announced > 0) break;
    }
    return 0;
}

std::size_t count_characters(std::string_view text) {
    std::size_t count = 0;
    for (; !text.empty(); ++count) text.remove_prefix(first_character(text).bytes);
    return count;
}

std::string_view first_characters(std::string_view text, std::size_t count) {
    std::size_t end = 0;
    for (; count > 0 && end < text.size(); --count) end += first_character(text.substr(end)).bytes;
    return text.substr(0, end);
}

std::string_view last_characters(std::string_view text, std::size_t count) {
    const std::size_t all = count_characters(text);
    return text.substr(first_characters(text, all - std::min(all, count)).size());
}

std::size_t display_width(std::string_view text) {
    std::size_t columns = 0;
    while (!text.empty()) {
        const Character character = first_character(text);
        columns += columns_of(character);
        text.remove_prefix(character.bytes);
    }
    return columns;
}

std::string_view first_columns(std::string_view text, std::size_t columns) {
    std::size_t end = 0;
    std::size_t used = 0;
    while (end < text.size()) {
        const Character character = first_character(text.substr(end));
        used += columns_of(character);
        if (used > columns) break;
        end += character.bytes;
    }
    return text.substr(0, end);
}

}  // namespace berth
