// The options that were given, in order of rising precedence, each with where it was written.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "dialects/options/grammar.h"

namespace berth {

struct Setting {
    const Option* option = nullptr;
    std::string value;
    Place place;
};

class Settings {
public:
    using Visit = std::function<void(std::string_view value, const Setting& setting)>;

    explicit Settings(const Grammar& grammar) : grammar_(&grammar) {}

    const Grammar& grammar() const { return *grammar_; }
    const std::vector<Setting>& all() const { return settings_; }
    void add(Setting setting) { settings_.push_back(std::move(setting)); }
    void add(std::string_view name, std::string value, Place place = {});
    // Adds the settings of `stronger`, which then win over these.
    void override_with(const Settings& stronger);

    // The settings whose options the other command has too, by name.
    Settings as_given_to(const Grammar& other) const;

    // The setting that wins; null if the option was not given.
    const Setting* last(std::string_view name) const;
    // The same, among options that replace each other.
    const Setting* last_of(std::initializer_list<std::string_view> names) const;
    bool has(std::string_view name) const { return last(name) != nullptr; }
    // For code that several commands share: these two allow a name that the grammar lacks.
    bool knows(std::string_view name) const { return grammar_->find(name) != nullptr; }
    bool has_if_known(std::string_view name) const { return knows(name) && has(name); }
    Place place(std::string_view name) const;
    // Free text, exactly as it was typed.
    std::optional<std::string> text(std::string_view name) const;
    // The items of every use of an option that takes a list.
    Strings list(std::string_view name, std::string_view separators = ",") const;

    // Visits each value, with pasted punctuation made plain. A failure gets the option's place.
    void each(std::string_view name, const Visit& visit) const;

    // The winning value, parsed. Overridden values must parse too, as the real schedulers require.
    template <class Parse>
    auto read(std::string_view name, Parse parse) const {
        std::optional<std::invoke_result_t<Parse, std::string_view>> result;
        each(name, [&](std::string_view value, const Setting&) { result = parse(value); });
        return result;
    }

    // Runs `action`, and blames `setting` for a failure.
    void blaming(const Setting& setting, const std::function<void()>& action) const;
    [[noreturn]] void refuse(const Setting& setting, Code code, std::string message,
                             std::string fix) const;

private:
    const Option& option(std::string_view name) const;

    const Grammar* grammar_;
    std::vector<Setting> settings_;
};

}  // namespace berth
