#include "apps/berth/manual.h"

#include <algorithm>

#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "config/layout/layout.h"
#include "config/site/catalogue.h"
#include "os/files.h"

namespace berth::cli {
namespace {

std::string roff(std::string_view text) {
    const std::string plain =
        replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
    return "\\&" + replaced(plain, "\n", "\n\\&");
}

// scripts/make-reference tells the kinds of option apart by how these descriptions begin.
std::string description_of(const Grammar& grammar, const Option& option) {
    if (option.support == Support::alias)
        return "the same as " + grammar.spelling(*grammar.find(option.name));
    if (option.support == Support::no_effect) return "accepted, but without effect here";
    if (option.support == Support::unavailable)
        return formatted("only on another scheduler: {}", option.help);
    return formatted("{}{}", option.is_refused() ? "not supported: " : "", option.help);
}

std::string options_section(const Grammar& grammar) {
    std::string text;
    std::string idle;  // these come last
    grammar.each_option([&](const Option& option) {
        const std::string letter = option.letter == 0 ? "" : formatted("-{}, ", option.letter);
        const std::string value =
            option.takes_value() ? formatted(" \\fI{}\\fR", roff(option.value)) : "";
        std::string& part = option.support == Support::no_effect ? idle : text;
        part += formatted(".TP\n\\fB{}\\fR{}\n{}\n", roff(letter + grammar.spelling(option)), value,
                          roff(description_of(grammar, option)));
    });
    text += idle;
    return text.empty() ? "" : ".SH OPTIONS\n" + text;
}

std::string_view last_word(std::string_view command) {
    return command.substr(command.rfind(' ') + 1);
}

enum class Completion : std::uint8_t { sites, queues, jobs };

// Queues and jobs are offered only if a cluster answers at once.
Strings live_values(Completion kind) {
    try {
        if (kind == Completion::sites) {
            Strings sites = own_site_names();
            for (const auto& file : list_folder(Installation().sites()))
                sites.push_back(replaced(file, ".toml", ""));
            return sites;
        }

        const auto cluster = local_cluster(Home::from_environment(), Millis{0});
        if (kind == Completion::queues) return names_in(cluster->describe().queues);
        Strings jobs;
        for (const JobView& view : cluster->list({.users = {operations::own_user_name()}}).jobs)
            jobs.push_back(std::to_string(view.job.submission));
        return jobs;
    } catch (const Failure&) {
        return {};
    }
}

Strings candidates(const Grammar& grammar, const std::string& before, const std::string& typed) {
    Strings found;
    const Option* taker = nullptr;
    grammar.each_option([&](const Option& option) {
        if (option.support != Support::honoured) return;
        found.push_back(grammar.spelling(option));
        if (option.needs_value() &&
            (before == found.back() || before == std::string{'-', option.letter}))
            taker = &option;
    });

    if (taker != nullptr) {
        if (taker->name == "site" || taker->value.starts_with("QUEUE"))
            return live_values(taker->name == "site" ? Completion::sites : Completion::queues);
        return contains(taker->value, "|") && lower(taker->value) == taker->value
                   ? items(taker->value, "|")
                   : Strings{};
    }
    if (typed.starts_with('-')) return found;
    return trim(grammar.operands, "[").starts_with("JOB") ? live_values(Completion::jobs)
                                                          : Strings{};
}

}  // namespace

std::string manual_name(const Grammar& grammar) {
    return grammar.command.starts_with("berth") ? replaced(grammar.command, " ", "-")
                                                : formatted("berth-{}", grammar.command);
}

std::string manual_page(const Grammar& grammar, const std::vector<const Grammar*>& commands) {
    const std::string name = manual_name(grammar);
    std::string text = formatted(
        ".TH {} 1 \"\" \"berth {}\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n\\fB{}\\fR [OPTIONS] "
        "{}\n.SH DESCRIPTION\n{}\n{}",
        upper(name), version(), name, roff(cut(grammar.summary, '\n').before), grammar.command,
        roff(grammar.operands), roff(grammar.summary), options_section(grammar));
    if (!commands.empty()) text += ".SH COMMANDS\n";
    for (const Grammar* command : commands)
        text += formatted(".TP\n.BR {} (1)\n{}\n", manual_name(*command),
                          roff(cut(command->summary, '\n').before));
    if (!grammar.examples.empty())
        text += formatted(".SH EXAMPLES\n.nf\n{}\n.fi\n", roff(grammar.examples));
    return text +
           formatted(
               ".SH SEE ALSO\n{}The manual is in share/doc/berth/docs, under /usr or wherever "
               "berth is installed.\n",
               commands.empty() ? ".BR berth (1).\n" : "");
}

Strings completions(const Strings& words, const std::vector<const Grammar*>& commands) {
    Strings found;
    if (words.empty() || is_among("--", {words.begin(), words.end() - 1})) return found;
    for (const Grammar* command : commands) {
        if (words.size() == 1 && command->command.starts_with("berth "))
            found.emplace_back(last_word(command->command));
        if (words.size() > 1 && last_word(command->command) == words[0])
            found = candidates(*command, words[words.size() - 2], words.back());
    }
    std::erase_if(found, [&](const std::string& word) { return !word.starts_with(words.back()); });
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
}

}  // namespace berth::cli
