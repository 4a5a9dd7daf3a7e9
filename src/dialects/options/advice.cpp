#include "dialects/options/advice.h"

#include <array>

#include "base/format.h"
#include "base/suggest.h"

namespace berth {
namespace {

// In each row, the first name that a command has is the one to suggest.
constexpr auto kSynonyms = std::to_array<std::string_view>({
    "partition queue q",
    "time walltime W",
    "job-name name J",
    "chdir workdir cwd",
    "mem memory M",
});

std::string synonym(const Grammar& grammar, std::string_view typed) {
    for (const auto row : kSynonyms) {
        const Strings names = items(row, " ");
        if (typed.size() < 2 || !is_among(typed, names) || grammar.style == Style::letters)
            continue;
        for (const auto& name : names) {
            if (grammar.find(name) != nullptr) return name;
        }
    }
    return {};
}

}  // namespace

std::string likely_option(const Grammar& grammar, std::string_view typed) {
    if (std::string name = synonym(grammar, typed); !name.empty()) return name;
    Strings known;
    grammar.each_option([&](const Option& option) { known.emplace_back(option.name); });
    return nearest(typed, known);
}

std::string fix_for_stray_word(const Word& word, std::string_view option,
                               const Settings& settings) {
    if (is_among(word.text, {"hetjob", "packjob"})) return "submit each part as a job of its own";
    if (option.empty()) return "start an option with a dash, or a comment with #";

    const Setting& previous = settings.all().back();
    const std::string& value = previous.value;
    if (word.text.starts_with('=') || value.ends_with('=') || value.empty()) {
        return previous.option->takes_value() ? "remove the blanks around '='"
                                              : "remove it, or put # before a comment";
    }
    if (value.find_first_of("[<{") == 0) return "fill in the placeholder";
    if (value.ends_with(',') || value.ends_with(':') ||
        (is_digit(value.back()) && is_among(upper(word.text), {"M", "MB", "G", "GB", "T", "TB"}))) {
        return "remove the blank before it";
    }
    if (previous.option->name == "l") {
        return contains(word.text, "=") ? "put a comma, not a blank, between resources"
                                        : "write each resource as NAME=VALUE";
    }
    if (option.ends_with(value) && !contains(option, "=")) {
        return formatted("check {}, which is read as {} with the value {}", in_quotes(option),
                         option.substr(0, option.size() - value.size()), in_quotes(value));
    }
    return "put quotes round a value that has blanks, or # before a comment";
}

}  // namespace berth
