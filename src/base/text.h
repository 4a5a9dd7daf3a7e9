// Small operations on strings. Case means ASCII case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

using Strings = std::vector<std::string>;

// Cuts at each of the `separators`, keeping empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// Cuts like split(), trims each part, and drops the empty ones.
Strings items(std::string_view text, std::string_view separators = ",");
std::string join(const Strings& parts, std::string_view separator);

// The two sides of the first separator. Without one, everything is `before`.
struct Cut {
    std::string_view before;
    std::string_view after;
    bool found = false;
};
Cut cut(std::string_view text, char separator);

std::string_view trim(std::string_view text, std::string_view characters = " \t");
std::string_view trim_end(std::string_view text, std::string_view characters);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool is_among(std::string_view text, const Strings& list);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool all_digits(std::string_view text);
// Whether sh can have a variable of this name.
bool is_variable_name(std::string_view name);

// Escapes control characters and broken UTF-8, so that users' text cannot drive a terminal.
std::string printable(std::string_view text);
// 'text', shortened if it would swamp a message.
std::string in_quotes(std::string_view text);
// One word of sh that means exactly `text`.
std::string shell_quoted(std::string_view text);
std::string shell_command(const Strings& words);
// "1 GPU", "2 GPUs".
std::string counted(std::int64_t count, std::string_view noun);

// FNV-1a: the same in every release, and no defence against an adversary.
std::uint64_t stable_hash(std::string_view bytes);

// Padded with blanks to so many characters, as the schedulers' own tables are.
std::string left_aligned(std::string_view text, std::size_t columns);
std::string right_aligned(std::string_view text, std::size_t columns);

}  // namespace berth
