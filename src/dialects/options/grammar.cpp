#include "dialects/options/grammar.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace berth {
namespace {

constexpr std::size_t kHelpColumn = 30;
constexpr std::size_t kLineWidth = 80;

std::string synopsis(const Grammar& grammar, const Option& option) {
    std::string text = "  ";
    if (grammar.style == Style::gnu) {
        text += option.letter == 0 ? "    " : formatted("-{}, ", option.letter);
    }
    text += grammar.spelling(option);
    if (option.needs_value()) return formatted("{} {}", text, option.value);
    return option.takes_value() ? formatted("{}[={}", text, option.value.substr(1)) : text;
}

std::string wrapped_list(const Grammar& grammar, Support support, std::string_view heading) {
    Strings lines;
    grammar.each_option([&](const Option& option) {
        if (option.support != support) return;
        const std::string name = grammar.spelling(option);
        if (lines.empty() || lines.back().size() + name.size() >= kLineWidth)
            lines.emplace_back(" ");
        lines.back() += " " + name;
    });
    return lines.empty() ? "" : formatted("\n{}:\n{}\n", heading, join(lines, "\n"));
}

}  // namespace

const Option* Grammar::find(std::string_view name) const {
    for (const auto table : {options, shared_options}) {
        const auto found = std::ranges::find(table, name, &Option::name);
        if (found != table.end())
            return found->support == Support::alias ? find(found->help) : &*found;
    }
    return nullptr;
}

std::string Grammar::spelling(const Option& option) const {
    return formatted("{}{}", style == Style::gnu ? "--" : "-", option.name);
}

std::string help_text(const Grammar& grammar) {
    const std::string usage = formatted("{} [OPTIONS] {}", grammar.command, grammar.operands);
    std::string text = formatted("Usage: {}\n\n{}\n", trim(usage), grammar.summary);

    std::string options;
    grammar.each_option([&](const Option& option) {
        if (option.support != Support::honoured) return;
        options += formatted("{}  {}\n", left_aligned(synopsis(grammar, option), kHelpColumn - 2),
                             option.help);
    });
    if (!options.empty()) text += "\nOptions:\n" + options;

    text += wrapped_list(grammar, Support::no_effect, "Accepted, but without effect here");
    text += wrapped_list(grammar, Support::unavailable, "Only on another scheduler");
    text += wrapped_list(grammar, Support::refused, "Not supported");
    if (!grammar.examples.empty()) text += "\nExamples:\n";
    for (const auto& example : items(grammar.examples, "\n")) text += formatted("  {}\n", example);
    return text;
}

}  // namespace berth
