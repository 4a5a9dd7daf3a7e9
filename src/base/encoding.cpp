#include "base/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/utf8.h"

namespace berth {
namespace {

using namespace std::string_view_literals;

struct ByteOrderMark {
    std::string_view bytes;
    const char* encoding;
};

// UTF-32's little-endian mark starts with UTF-16's, so it comes first.
constexpr auto kWideMarks = std::to_array<ByteOrderMark>({
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
});
constexpr std::string_view kUtf8Mark = "\uFEFF";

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

// The mark is converted with the rest.
std::string to_utf8(std::string bytes, const char* encoding, std::string_view file) {
    auto* const converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(converter) == -1) fail_errno("convert text from", encoding);

    // Two bytes of UTF-16 make at most three of UTF-8.
    std::string text(bytes.size() * 2, '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &in, &unread, &out, &room);
    iconv_close(converter);

    if (unread > 0) {
        fail({.code = Code::unsupported,
              .message = formatted("the file is marked as {}, but is not valid {} after byte {}",
                                   encoding, encoding, bytes.size() - unread),
              .fix = "open it in an editor, and save it as UTF-8",
              .file = std::string(file)});
    }
    text.resize(text.size() - room);
    return text;
}

// ASCII in UTF-16 has a zero beside each character. That is enough to say why the file cannot be
// read, but not to read it by.
void refuse_unmarked_utf16(std::string_view bytes, std::string_view file) {
    std::string zeros;
    for (const char byte : bytes.substr(0, 4)) zeros += byte == 0 ? '0' : 'x';
    if (zeros != "x0x0" && zeros != "0x0x") return;

    fail({.code = Code::unsupported,
          .message = "the file seems to be in UTF-16, but has no byte-order mark to say so",
          .fix = formatted("save it as UTF-8, or convert it with: iconv -f UTF-16{} -t UTF-8",
                           bytes.front() == 0 ? "BE" : "LE"),
          .file = std::string(file)});
}

std::string decoded(std::string_view bytes, std::string_view file) {
    for (const auto& [mark, encoding] : kWideMarks) {
        if (bytes.starts_with(mark)) return to_utf8(std::string(bytes), encoding, file);
    }
    refuse_unmarked_utf16(bytes, file);
    return std::string(bytes);
}

std::string with_unix_line_ends(std::string text) {
    if (text.ends_with('\x1A')) text.pop_back();  // DOS's end-of-file mark
    if (!contains(text, "\n")) return replaced(text, "\r", "\n");

    // A file that was converted twice ends its lines in CR CR LF.
    text = replaced(replaced(text, "\r\n", "\n"), "\r\n", "\n");
    if (text.ends_with('\r')) text.back() = '\n';
    return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view file) {
    std::string text = decoded(bytes, file);
    if (contains(text, "\0"sv)) return text;

    while (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
    return with_unix_line_ends(std::move(text));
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
