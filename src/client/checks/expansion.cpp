// Expands a command's words as the shell would, as far as that can be told.
#include <algorithm>

#include "base/paths.h"
#include "client/checks/shell_state.h"

namespace berth::checks {

std::string ShellState::expand_dollar(std::string_view piece) const {
    if (piece == "$(pwd)" || piece == "`pwd`") return variable(variables_, "PWD");
    if (!piece.starts_with("${") || !piece.ends_with('}')) return {kUnknown};
    const std::string_view inside = piece.substr(2, piece.size() - 3);
    const std::string_view name = leading_name(inside);
    const std::string_view rest = inside.substr(name.size());
    const auto known = value(name);
    if (rest.empty()) return known.value_or(std::string{kUnknown});
    if (!rest.starts_with(":-") || contains(rest, "${")) return {kUnknown};
    if (known && !known->empty()) return *known;
    if (unknown_code_ || name.empty() || is_digit(name[0])) return {kUnknown};
    return expand_word(rest.substr(2), false);
}

// Expands one unquoted character: a tilde, a wildcard, or itself.
std::string ShellState::expand_character(std::string_view word, std::size_t at) const {
    const char c = word[at];
    if (c != '~' || (at > 0 && word[at - 1] != ':'))
        return {contains("*?{(", {&c, 1}) ? kUnknown : c};
    const bool is_own = at + 1 == word.size() || word[at + 1] == '/';
    return is_own ? value("HOME").value_or(std::string{kUnknown}) : std::string{kUnknown};
}

std::string ShellState::expand_word(std::string_view word, bool quoted) const {
    std::string text;
    for (std::size_t at = 0; at < word.size() && text.size() < kLongestValue;) {
        const char c = word[at];
        const bool is_plain = quoted && c != '$' && c != '`' && c != '\\';
        std::size_t end = is_plain ? at + 1 : end_of_piece(word, at);
        const std::string_view piece = word.substr(at, end - at);
        if (is_plain) {
            text += c;
        } else if (c == '\\') {
            text += piece.substr(1);
        } else if (c == '\'' || c == '"') {
            const std::string_view inside = piece.substr(1, piece.size() - 2);
            text += c == '"' ? expand_word(inside, true) : std::string(inside);
        } else if (piece == "$") {
            const std::string_view name = leading_name(word.substr(end));
            text += value(name).value_or(std::string{kUnknown});
            end += name.size();
        } else if (c == '$' || c == '`') {
            text += expand_dollar(piece);
        } else {
            text += expand_character(word, at);
        }
        at = end;
    }
    return text.size() < kLongestValue ? text : std::string{kUnknown};
}

void ShellState::add_words(const std::string& word, Strings& words) const {
    if (is_listed(word, R"( "$@" $@ $* "${@}" )")) {
        std::ranges::copy(arguments_, std::back_inserter(words));
    } else if (word.starts_with('$') && !contains(word, "\"")) {
        std::ranges::move(items(expand_word(word, false), " \t\n"), std::back_inserter(words));
    } else {
        words.push_back(expand_word(word, false));
    }
}

Invocation ShellState::expand(const ShellCommand& command) const {
    constexpr std::size_t kMostWords = 500;
    Invocation call{.source = &command};
    const bool declares = is_listed(command.words[0], " export declare readonly local typeset ");
    for (const std::string& word : command.words) {
        if (call.words.size() >= kMostWords) break;
        const std::string name(call.words.empty() || declares ? assigned_name(word) : "");
        if (name.empty()) {
            add_words(word, call.words);
            continue;
        }
        const std::string before = word[name.size()] == '+' ? value(name).value_or("") : "";
        const std::string text = before + expand_word(cut(word, '=').after, false);
        call.assigned[name] = text.size() < kLongestValue ? text : std::string{kUnknown};
    }

    for (const std::string& output : command.outputs)
        call.outputs.push_back(expand_word(output, false));
    if (declares) call.words.clear();

    take_off_wrappers(call);
    if (const auto folder = call.assigned.find("PWD"); folder != call.assigned.end())
        folder->second = resolve_path(variable(variables_, "PWD"), folder->second);
    for (const Strings& wrapper : call.wrappers) enter_environment(wrapper, call);
    return call;
}

}  // namespace berth::checks
