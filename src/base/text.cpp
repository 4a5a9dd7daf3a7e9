#include "base/text.h"

#include <algorithm>

#include "base/format.h"
#include "base/utf8.h"

namespace berth {
namespace {

std::string with_case_moved(std::string_view text, char from, char to) {
    std::string result(text);
    for (char& c : result) {
        if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
    }
    return result;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> parts;
    for (;;) {
        const std::size_t end = text.find_first_of(separators);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

Strings items(std::string_view text, std::string_view separators) {
    Strings parts;
    for (const auto part : split(text, separators)) {
        if (!trim(part).empty()) parts.emplace_back(trim(part));
    }
    return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
    std::string result;
    for (const auto& part : parts) {
        if (&part != parts.data()) result += separator;
        result += part;
    }
    return result;
}

Cut cut(std::string_view text, char separator) {
    const std::size_t at = text.find(separator);
    if (at == std::string_view::npos) return {.before = text};
    return {.before = text.substr(0, at), .after = text.substr(at + 1), .found = true};
}

std::string_view trim(std::string_view text, std::string_view characters) {
    const std::size_t first = text.find_first_not_of(characters);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string_view trim_end(std::string_view text, std::string_view characters) {
    return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::string lower(std::string_view text) { return with_case_moved(text, 'A', 'a'); }
std::string upper(std::string_view text) { return with_case_moved(text, 'a', 'A'); }

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool is_among(std::string_view text, const Strings& list) {
    return std::ranges::find(list, text) != list.end();
}

bool is_variable_name(std::string_view name) {
    return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, [](char c) {
        return is_letter(c) || is_digit(c) || c == '_';
    });
}

bool all_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::string printable(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const auto byte = static_cast<unsigned char>(text.front());
        const bool is_plain_ascii = byte >= ' ' && byte <= '~';
        const std::size_t length = is_plain_ascii ? 1 : utf8_length(text);
        const bool c1_control =
            length == 2 && byte == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
        if (length == 0 || byte < 0x20 || byte == 0x7F || c1_control) {
            result += byte == '\n' ? "\\n" : formatted("\\x{:02x}", unsigned{byte});
            text.remove_prefix(1);
        } else {
            result += text.substr(0, length);
            text.remove_prefix(length);
        }
    }
    return result;
}

std::string in_quotes(std::string_view text) {
    const auto shown = first_characters(text, 300);
    return formatted("'{}{}'", shown, shown.size() < text.size() ? "..." : "");
}

std::string shell_quoted(std::string_view text) {
    const auto safe = [](char c) {
        return is_letter(c) || is_digit(c) || contains("_-+./:,@%", {&c, 1});
    };
    if (!text.empty() && std::ranges::all_of(text, safe)) return std::string(text);
    return "'" + replaced(text, "'", R"('\'')") + "'";
}

std::string shell_command(const Strings& words) {
    Strings quoted;
    for (const auto& word : words) quoted.push_back(shell_quoted(word));
    return join(quoted, " ");
}

std::string counted(std::int64_t count, std::string_view noun) {
    return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::uint64_t stable_hash(std::string_view bytes) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return hash;
}

std::string left_aligned(std::string_view text, std::size_t columns) {
    return std::string(text).append(columns - std::min(columns, count_characters(text)), ' ');
}

std::string right_aligned(std::string_view text, std::size_t columns) {
    return std::string(columns - std::min(columns, count_characters(text)), ' ').append(text);
}

}  // namespace berth
