#include "dialects/options/parser.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "base/utf8.h"
#include "dialects/options/advice.h"

namespace berth {
namespace {

// A word that starts with dashes of any kind, and the rest of it.
struct Dashed {
    int dashes = 0;
    bool pasted = false;
    std::string_view rest;
};

Dashed strip_dashes(std::string_view text) {
    Dashed word{.rest = text};
    while (word.dashes < 2 && !word.rest.empty() && first_glyph(word.rest).plain == '-') {
        const Glyph dash = first_glyph(word.rest);
        word = {word.dashes + 1, word.pasted || dash.pasted, word.rest.substr(dash.length)};
    }
    return word;
}

class Parser {
public:
    Parser(std::span<const Word> words, Settings& settings)
        : words_(words), settings_(settings), grammar_(settings.grammar()) {}

    bool done() const { return next_ == words_.size(); }
    const Word& peek() const { return words_[next_]; }
    const Word& take() { return words_[next_++]; }
    bool at_option() const {
        const Dashed word = strip_dashes(peek().text);
        return word.dashes > 0 && !word.rest.empty();
    }

    void read_option() {
        const Word& word = take();
        const Dashed dashed = strip_dashes(word.text);
        if (grammar_.style == Style::gnu) {
            read_gnu(word, dashed);
        } else if (dashed.dashes == 2) {
            refuse_unknown(word, "--" + std::string(cut(dashed.rest, '=').before));
        } else if (grammar_.style == Style::letters) {
            read_letters(word, dashed.rest);
        } else {
            read_word(word, dashed.rest);
        }
    }

private:
    std::vector<const Option*> prefixed_by(std::string_view prefix) const {
        if (const Option* exact = grammar_.find(prefix)) return {exact};
        std::vector<const Option*> found;
        grammar_.each_option([&](const Option& option) {
            if (prefix.empty() || !option.name.starts_with(prefix)) return;
            const Option* meant = grammar_.find(option.name);
            if (std::ranges::find(found, meant) == found.end()) found.push_back(meant);
        });
        if (!std::ranges::all_of(found, &Option::is_recent))
            std::erase_if(found, [](const Option* option) { return option->is_recent; });
        return found;
    }

    void read_gnu(const Word& word, const Dashed& dashed) {
        const auto [dashes, pasted, rest] = dashed;
        const std::string name = plain_punctuation(cut(rest, '=').before);
        // "-mem=4G" would otherwise be -m with the value "em=4G".
        if (dashes == 1 && !pasted && name.size() > 2 && grammar_.find(name) != nullptr)
            refuse_unknown(word, "-" + name);

        // Word processors turn "--" into one long dash.
        const bool was_two_dashes = pasted && name.size() > 1 && !prefixed_by(name).empty();
        if (dashes == 2 || was_two_dashes) {
            read_long(word, rest);
        } else {
            read_letters(word, rest);
        }
    }

    void read_long(const Word& word, std::string_view text) {
        const auto [typed, value, has_value] = cut(text, '=');
        const std::string name = plain_punctuation(typed);
        const auto found = prefixed_by(name);
        if (found.empty()) refuse_unknown(word, "--" + name);
        if (found.size() > 1) refuse_ambiguous(word, found);
        if (has_value && !found.front()->takes_value()) {
            refuse(word, Code::usage, formatted("--{} takes no value", found.front()->name),
                   formatted("remove '={}'", value));
        }
        accept(*found.front(), word, has_value ? std::optional(value) : std::nullopt);
    }

    void read_letters(const Word& word, std::string_view letters) {
        for (; !letters.empty(); letters.remove_prefix(1)) {
            const Option* found = nullptr;
            grammar_.each_option([&](const Option& option) {
                const bool named = grammar_.style == Style::letters && option.name[0] == letters[0];
                if (found == nullptr && (named || option.letter == letters[0])) found = &option;
            });
            if (found == nullptr)
                refuse_unknown(word, "-" + std::string(first_characters(letters, 1)));

            if (found->takes_value() && letters.size() > 1) {
                accept(*found, word, letters.substr(1));
                return;
            }
            accept(*found, word, std::nullopt);
        }
    }

    void read_word(const Word& word, std::string_view text) {
        if (const Option* exact = grammar_.find(text)) {
            accept(*exact, word, std::nullopt);
            return;
        }

        // "-aw" is two flags.
        const auto flag = [&](char letter) {
            const Option* option = grammar_.find({&letter, 1});
            return option != nullptr && !option->takes_value() ? option : nullptr;
        };
        if (!grammar_.operands_end_options && std::ranges::all_of(text, flag)) {
            for (const char letter : text) accept(*flag(letter), word, std::nullopt);
            return;
        }

        const Option* longest = nullptr;
        grammar_.each_option([&](const Option& option) {
            if (!option.takes_value() || !text.starts_with(option.name)) return;
            if (longest == nullptr || option.name.size() > longest->name.size()) longest = &option;
        });
        // "-gpus" is a slip for "-gpu", not "-gpu" with the value "s".
        const bool slip = longest != nullptr && longest->name.size() > 2 &&
                          text.size() == longest->name.size() + 1 && is_letter(text.back());
        if (longest == nullptr || slip) refuse_unknown(word, "-" + std::string(text));
        accept(*longest, word, text.substr(longest->name.size()));
    }

    void accept(const Option& option, const Word& word, std::optional<std::string_view> glued) {
        Setting setting{&option, std::string(glued.value_or("")), word.place};
        const std::string name = grammar_.spelling(option);
        if (option.support == Support::refused) {
            refuse(word, Code::unsupported, name + " is not supported", std::string(option.help));
        }

        if (!glued && option.needs_value()) {
            if (done()) {
                refuse(word, Code::usage, word.text + " needs a value",
                       formatted("write {} {}", name, option.value));
            }
            setting.place = peek().place;
            setting.value = take().text;
        }
        settings_.add(std::move(setting));
    }

    [[noreturn]] static void refuse(const Word& word, Code code, std::string message,
                                    std::string fix) {
        fail({.code = code,
              .message = std::move(message),
              .fix = std::move(fix),
              .subject = word.text,
              .place = word.place});
    }

    [[noreturn]] void refuse_unknown(const Word& word, const std::string& name) const {
        const std::string meant =
            likely_option(grammar_, cut(strip_dashes(word.text).rest, '=').before);
        const std::string_view help = grammar_.style == Style::words ? "-h" : "--help";
        fail({.code = Code::unknown_option,
              .message = formatted("{} has no option {}", grammar_.command, in_quotes(name)),
              .fix = meant.empty()
                         ? formatted("'{} {}' lists the options", grammar_.command, help)
                         : formatted("did you mean '{}'?", grammar_.spelling({.name = meant})),
              .subject = name.starts_with("--") ? word.text : name,
              .place = word.place});
    }

    [[noreturn]] void refuse_ambiguous(const Word& word,
                                       const std::vector<const Option*>& found) const {
        Strings names;
        for (const Option* option : found) names.push_back(in_quotes(grammar_.spelling(*option)));
        std::ranges::sort(names);
        refuse(word, Code::ambiguous_option,
               formatted("option {} is ambiguous; possibilities: {}", in_quotes(word.text),
                         join(names, " ")),
               "write the name in full");
    }

    std::span<const Word> words_;
    std::size_t next_ = 0;
    Settings& settings_;
    const Grammar& grammar_;
};

}  // namespace

CommandLine parse_command_line(const Grammar& grammar, const Strings& arguments) {
    std::vector<Word> words;
    for (const auto& argument : arguments) words.push_back({.text = argument});

    CommandLine line{.settings = Settings(grammar)};
    Parser parser(words, line.settings);
    while (!parser.done()) {
        const bool ended =
            line.separated || (grammar.operands_end_options && !line.operands.empty());
        if (!ended && parser.peek().text == "--") {
            parser.take();
            line.separated = true;
        } else if (!ended && parser.at_option()) {
            parser.read_option();
        } else {
            line.operands.push_back(parser.take().text);
        }
    }
    return line;
}

void parse_directive(std::span<const Word> words, Settings& settings) {
    Parser parser(words, settings);
    std::string_view option;
    while (!parser.done()) {
        if (!parser.at_option()) {
            const Word& word = parser.peek();
            fail({.code = Code::stray_word,
                  .message = in_quotes(word.text) + " is neither an option nor an option's value",
                  .fix = fix_for_stray_word(word, option, settings),
                  .subject = word.text,
                  .place = word.place});
        }
        option = parser.peek().text;
        parser.read_option();
    }
}

}  // namespace berth
