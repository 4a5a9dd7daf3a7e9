#include "config/site/values.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth {

std::string parse_name(std::string_view text) {
    const auto allowed = [](char c) {
        return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.';
    };
    if (!text.empty() && text.size() <= 64 && std::ranges::all_of(text, allowed))
        return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " cannot be a name",
         "use up to 64 letters, digits and - _ .");
}

Mib parse_memory(std::string_view text) {
    if (all_digits(text))
        fail(Code::bad_value, in_quotes(text) + " has no unit",
             formatted(R"(write "{0}G" or "{0}M")", text));
    return parse_size(text, SizeUnit::mib);
}

std::string parse_text(std::string_view text) { return std::string(text); }

std::string parse_path(std::string_view text) {
    if (text.starts_with('/')) return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " is not an absolute path", "start it with /");
}

Strings parse_paths(std::string_view text) {
    Strings paths;
    for (const auto& item : items(text, ",:")) paths.emplace_back(trim_end(parse_path(item), "/"));
    return paths;
}

double parse_decimal(std::string_view text) {
    if (const auto number = to_decimal(text)) return *number;
    fail(Code::bad_value, in_quotes(text) + " is not a number of zero or more",
         "write it like 0.5");
}

int parse_capability(std::string_view text) {
    const auto number =
        to_number(trim_end(replaced(replaced(lower(text), "sm_", ""), ".", ""), "af"));
    if (!number || *number < 10 || *number > 999)
        fail(Code::bad_value, in_quotes(text) + " is not a compute capability",
             R"(write it like "sm_90" or "9.0")");
    return static_cast<int>(*number);
}

}  // namespace berth
