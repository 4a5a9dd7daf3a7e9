// A command's options as a table of data. Parsing and help both come from the table.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace berth {

enum class Support : std::uint8_t {
    honoured,
    no_effect,  // accepted, with a finding
    refused,
    // Refused when berth is to run the job, but read, since the script may be on its way elsewhere.
    unavailable,
    alias,  // another name for the option that `help` names
};

struct Option {
    std::string_view name;
    char letter = 0;
    std::string_view value;  // what help calls it: none for a flag, "[X]" if it may be left out
    std::string_view help;   // for a refused option, what to do instead
    Support support = Support::honoured;
    // Added since a release. An abbreviation means it only if that fits no older option, so scripts
    // keep their meaning.
    bool is_recent = false;

    bool is_refused() const {
        return support == Support::refused || support == Support::unavailable;
    }
    bool takes_value() const { return !value.empty(); }
    bool needs_value() const {
        return takes_value() && !(value.starts_with('[') && value.find(']') == value.size() - 1);
    }
};

constexpr Option ignored(std::string_view name, std::string_view value = {}, char letter = 0) {
    return {name, letter, value, {}, Support::no_effect};
}

constexpr Option refused(std::string_view name, std::string_view value, std::string_view instead,
                         char letter = 0) {
    return {name, letter, value, instead, Support::refused};
}

constexpr Option unavailable(std::string_view name, std::string_view value,
                             std::string_view instead, char letter = 0) {
    return {name, letter, value, instead, Support::unavailable};
}

constexpr Option recent(Option option) {
    option.is_recent = true;
    return option;
}

constexpr Option alias(std::string_view name, std::string_view meaning) {
    return {name, 0, {}, meaning, Support::alias};
}

enum class Style : std::uint8_t {
    gnu,      // --name=value, --name value, unique prefixes, and clusters of letters
    letters,  // getopt: every name is one letter, and letters cluster
    words,    // whole words after one dash, perhaps with the value glued on
};

struct Grammar {
    std::string_view command;
    std::string_view operands;  // for the usage line
    std::string_view summary;
    Style style = Style::gnu;
    std::span<const Option> options;
    std::span<const Option> shared_options;  // options in common with other commands
    bool operands_end_options = false;       // what follows the first operand is that operand's
    std::string_view examples;

    // Calls visit(option) for the command's own options, and then for the shared ones.
    template <class Visit>
    void each_option(Visit visit) const {
        for (const Option& option : options) visit(option);
        for (const Option& option : shared_options) visit(option);
    }
    // By exact name, through aliases; null if there is none.
    const Option* find(std::string_view name) const;
    // "--time" or "-W".
    std::string spelling(const Option& option) const;
};

std::string help_text(const Grammar& grammar);

}  // namespace berth
