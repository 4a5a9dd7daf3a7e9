#include "base/encoding.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "base/text.h"

namespace berth {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
    std::string_view mark;
    std::size_t unit;
    bool big_endian;
};

// UTF-32's little-endian mark starts with UTF-16's, so it comes first.
constexpr std::array kWideEncodings{
    WideEncoding{"\xFF\xFE\0\0"sv, 4, false},
    WideEncoding{"\0\0\xFE\xFF"sv, 4, true},
    WideEncoding{"\xFF\xFE", 2, false},
    WideEncoding{"\xFE\xFF", 2, true},
};

struct LookAlike {
    std::string_view bytes;
    char plain;
};

constexpr auto kLookAlikes = std::to_array<LookAlike>({
    {"\u2010", '-'},  {"\u2011", '-'},  {"\u2012", '-'},  {"\u2013", '-'}, {"\u2014", '-'},
    {"\u2015", '-'},  {"\u2212", '-'},  {"\uFF0D", '-'},  {"\x96", '-'},   {"\x97", '-'},
    {"\u2018", '\''}, {"\u2019", '\''}, {"\u201A", '\''}, {"\x91", '\''},  {"\x92", '\''},
    {"\u201C", '"'},  {"\u201D", '"'},  {"\u201E", '"'},  {"\u2033", '"'}, {"\x93", '"'},
    {"\x94", '"'},    {"\u00A0", ' '},  {"\u2002", ' '},  {"\u2003", ' '}, {"\u2007", ' '},
    {"\u2009", ' '},  {"\u202F", ' '},  {"\u3000", ' '},  {"\xA0", ' '},   {"\u200B", 0},
    {"\u2060", 0},    {"\uFEFF", 0},    {"\u00AD", 0},
});

std::optional<WideEncoding> wide_encoding_of(std::string_view bytes) {
    for (const auto& encoding : kWideEncodings) {
        if (bytes.starts_with(encoding.mark)) return encoding;
    }
    // Without a mark, UTF-16 shows as ASCII with a zero beside each character.
    if (bytes.size() < 4 || bytes.size() % 2 != 0) return std::nullopt;
    const bool big_endian = bytes[0] == 0;
    const std::size_t high = big_endian ? 0 : 1;
    if (bytes[high] != 0 || bytes[high + 2] != 0 || bytes[1 - high] == 0) return std::nullopt;
    return WideEncoding{"", 2, big_endian};
}

void append_utf8(std::string& text, std::uint32_t point) {
    constexpr std::array kLeads{0x00U, 0xC0U, 0xE0U, 0xF0U};
    unsigned extra = 0;
    for (const std::uint32_t limit : {0x80U, 0x800U, 0x10000U}) extra += point >= limit ? 1 : 0;
    text += static_cast<char>(kLeads.at(extra) | (point >> (6 * extra)));
    while (extra-- > 0) text += static_cast<char>(0x80U | ((point >> (6 * extra)) & 0x3FU));
}

std::string to_utf8(std::string_view bytes, const WideEncoding& encoding) {
    std::string text;
    std::uint32_t high_surrogate = 0;
    const std::size_t unit = encoding.unit;
    for (std::size_t at = encoding.mark.size(); at + unit <= bytes.size(); at += unit) {
        std::uint32_t point = 0;
        for (std::size_t i = 0; i < unit; ++i) {
            const char byte = bytes[at + (encoding.big_endian ? i : unit - 1 - i)];
            point = (point << 8U) | static_cast<unsigned char>(byte);
        }
        if (point >= 0xD800 && point < 0xDC00) {
            high_surrogate = point - 0xD800;
        } else if (point >= 0xDC00 && point < 0xE000) {
            append_utf8(text, 0x10000 + (high_surrogate << 10U) + (point - 0xDC00));
        } else {
            append_utf8(text, point > 0x10FFFF ? 0xFFFD : point);
        }
    }
    return text;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
    const auto wide = wide_encoding_of(bytes);
    std::string text = wide ? to_utf8(bytes, *wide) : std::string(bytes);
    if (contains(text, "\0"sv)) return std::string(bytes);

    while (text.starts_with("\uFEFF")) text.erase(0, 3);
    if (text.ends_with('\x1A')) text.pop_back();  // DOS's end-of-file mark
    if (!contains(text, "\n")) return replaced(text, "\r", "\n");
    // A file converted twice ends its lines in CR CR LF.
    text = replaced(replaced(text, "\r\n", "\n"), "\r\n", "\n");
    if (text.ends_with('\r')) text.back() = '\n';
    return text;
}

Glyph first_glyph(std::string_view text) {
    if (static_cast<unsigned char>(text.front()) >= 0x80) {
        for (const auto& [bytes, plain] : kLookAlikes) {
            if (text.starts_with(bytes)) return {bytes.size(), plain, true};
        }
    }
    return {std::max<std::size_t>(utf8_length(text), 1), text.front(), false};
}

std::string plain_punctuation(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const Glyph glyph = first_glyph(text);
        if (!glyph.pasted) {
            result += text.substr(0, glyph.length);
        } else if (glyph.plain != 0) {
            result += glyph.plain;
        }
        text.remove_prefix(glyph.length);
    }
    return result;
}

}  // namespace berth
