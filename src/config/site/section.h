// One table of a TOML file, read with errors that name the line and a fix.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "config/site/toml.h"

namespace berth {

// Accepts pasted punctuation.
toml::table parse_toml(const std::string& text);

// The keys of a table whose keys the site chooses.
Strings keys_of(const toml::node& node);

// Refuses keys that it was not told of, and values of the wrong type.
class Section {
public:
    Section(const toml::node& node, std::string_view what, const Strings& keys);

    const toml::node* get(std::string_view key) const { return table_->get(key); }
    [[noreturn]] void refuse_key(std::string_view key, std::string message, std::string fix) const;
    void require(std::string_view key, std::string_view example) const;

    // Parses a string, or a number as its digits. A list gives its strings, joined by commas.
    template <class Parse>
    auto read(std::string_view key, const Parse& parse) const
        -> std::optional<decltype(parse(""))> {
        if (get(key) == nullptr) return std::nullopt;
        const std::string text = text_of(key, *get(key));
        try {
            return parse(text);
        } catch (const Failure& failure) {
            refuse_key(key, formatted("{}: {}", key, failure.what()), failure.error().fix);
        }
    }

    std::optional<Strings> list(std::string_view key) const;
    bool flag(std::string_view key, bool otherwise = false) const;
    std::vector<const toml::node*> tables(std::string_view key) const;

private:
    std::string text_of(std::string_view key, const toml::node& node) const;

    const toml::table* table_;
    std::string_view what_;
};

}  // namespace berth
