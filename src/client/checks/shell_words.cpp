#include "client/checks/shell_words.h"

#include <algorithm>

namespace berth::checks {
namespace {

// What ends the piece that starts with `start`, inside one that `outer` will end. 0 if it is a
// plain character.
char closer_of(std::string_view start, char outer) {
    if (outer == '\'' || outer == '`') return 0;
    if (start.starts_with("$(")) return ')';
    if (start.starts_with("${")) return '}';
    if (start[0] == '`') return '`';
    if (outer == '"') return 0;
    if (start[0] == '(') return outer == '}' ? '\0' : ')';
    return start[0] == '\'' || start[0] == '"' ? start[0] : '\0';
}

}  // namespace

std::size_t end_of_piece(std::string_view text, std::size_t at) {
    std::string closers;
    do {
        const char outer = closers.empty() ? '\0' : closers.back();
        if (text[at] == '\\' && outer != '\'') {
            ++at;
        } else if (outer != 0 && text[at] == outer) {
            closers.pop_back();
        } else if (outer == ')' && text[at] == '#' && contains(" \t\n", text.substr(at - 1, 1))) {
            at = std::min(text.find('\n', at), text.size());
        } else if (const char closer = closer_of(text.substr(at), outer)) {
            closers += closer;
            if (text[at] == '$') ++at;
        }
        ++at;
    } while (!closers.empty() && at < text.size());
    return std::min(at, text.size());
}

std::string_view leading_name(std::string_view text) {
    const auto* const end = std::ranges::find_if(
        text, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; });
    return {text.begin(), end};
}

Strings names_in(std::string_view text) {
    Strings names;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view name = leading_name(text.substr(at));
        if (!name.empty()) names.emplace_back(name);
        at += name.size();
    }
    return names;
}

std::string_view assigned_name(std::string_view word) {
    const std::string_view name = leading_name(word);
    const std::string_view rest = word.substr(name.size());
    const bool assigns = rest.starts_with('=') || rest.starts_with("+=");
    return assigns && !is_digit(word[0]) ? name : "";
}

std::string_view substituted_text(std::string_view word) {
    if (word.size() > 2 && word.starts_with('"') && word.ends_with('"'))
        word = word.substr(1, word.size() - 2);
    if (word.size() < 3 || word.starts_with("$((") || end_of_piece(word, 0) != word.size())
        return {};
    if (word.starts_with('`')) return word.substr(1, word.size() - 2);
    return word.starts_with("$(") ? word.substr(2, word.size() - 3) : "";
}

bool is_listed(std::string_view name, std::string_view list) {
    return !name.empty() && !contains(name, " ") && contains(list, " " + std::string(name) + " ");
}

}  // namespace berth::checks
