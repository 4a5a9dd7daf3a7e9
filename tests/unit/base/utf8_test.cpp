#include "base/utf8.h"

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "support.h"

namespace berth {
namespace {

using namespace std::string_view_literals;

TEST(Decoding, JoinsSurrogatePairs) {
    EXPECT_EQ(decode_text("\xFF\xFE#\0\x3D\xD8\x80\xDE"sv, "job.sh"), "#\U0001F680");
}

TEST(Decoding, LeavesAScriptWithAnArchiveAlone) {
    constexpr std::string_view kBytes = "#!/bin/sh\nexit\n\0\r\n"sv;
    EXPECT_EQ(decode_text(kBytes, "job.sh"), kBytes);
}

TEST(Decoding, NamesTheByteOrderOfUtf16ThatHasNoMark) {
    EXPECT_TRUE(contains(refusal_of([] { decode_text("a\0b\0"sv, "f"); }).fix, "-f UTF-16LE"));
    EXPECT_TRUE(contains(refusal_of([] { decode_text("\0a\0b"sv, "f"); }).fix, "-f UTF-16BE"));
}

TEST(Utf8, CountsCharactersAndColumns) {
    struct Row {
        std::string_view text;
        std::size_t characters;
        std::size_t columns;
    };
    const std::initializer_list<Row> rows{
        {"", 0, 0},
        {"abc", 3, 3},
        {"caf\u00E9", 4, 4},
        {"cafe\u0301", 5, 4},
        {"\u8BAD\u7EC3", 2, 4},
        {"\U0001F680", 1, 2},
        {"\xE9t\xE9", 3, 3},
        {"\xC0\xAF", 2, 2},      // an overlong '/'
        {"\xED\xA0\x80", 3, 3},  // a surrogate
    };
    for (const auto& [text, characters, columns] : rows) {
        EXPECT_EQ(count_characters(text), characters) << printable(text);
        EXPECT_EQ(display_width(text), columns) << printable(text);
    }
}

TEST(Utf8, IsNeverCutInsideACharacter) {
    EXPECT_EQ(first_characters("\u8BAD\u7EC3x", 1), "\u8BAD");
    EXPECT_EQ(last_characters("\u8BAD\u7EC3x", 2), "\u7EC3x");
    EXPECT_EQ(last_characters("ab", 5), "ab");
    EXPECT_EQ(first_columns("\u8BAD\u7EC3x", 3), "\u8BAD");
    EXPECT_EQ(first_columns("e\u0301x", 1), "e\u0301");
}

TEST(Utf8, KnowsAnEndingThatMoreBytesCouldComplete) {
    EXPECT_EQ(incomplete_ending("a\xF0\x9F\x9A"), 3);
    EXPECT_EQ(incomplete_ending("a\xC3"), 1);
    EXPECT_EQ(incomplete_ending("a\U0001F680"), 0);
    EXPECT_EQ(incomplete_ending("\xF0z"), 0);
    EXPECT_EQ(incomplete_ending(""), 0);
}

}  // namespace
}  // namespace berth
