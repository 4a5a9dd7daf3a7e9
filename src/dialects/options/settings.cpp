#include "dialects/options/settings.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"

namespace berth {
namespace {

bool looks_like_placeholder(std::string_view value) {
    const bool bracketed = value.starts_with('<') || value.ends_with('>') || contains(value, "{");
    return bracketed || contains(value, "TODO") || contains(value, "FIXME");
}

// A shell passes on pasted quotes as part of the word.
std::string plain_value(std::string_view typed) {
    std::string plain = plain_punctuation(typed);
    if (typed.empty() || !first_glyph(typed).pasted) return plain;
    return std::string(trim(plain, "\"'"));
}

}  // namespace

const Option& Settings::option(std::string_view name) const {
    if (const Option* found = grammar_->find(name)) return *found;
    fail(Code::internal, formatted("{} has no option '{}'", grammar_->command, name));
}

void Settings::add(std::string_view name, std::string value, Place place) {
    add({&option(name), std::move(value), place});
}

void Settings::override_with(const Settings& stronger) {
    settings_.insert(settings_.end(), stronger.settings_.begin(), stronger.settings_.end());
}

Settings Settings::as_given_to(const Grammar& other) const {
    Settings given(other);
    for (const Setting& setting : settings_) {
        if (const Option* same = other.find(setting.option->name))
            given.add({same, setting.value, setting.place});
    }
    return given;
}

const Setting* Settings::last(std::string_view name) const {
    const Option* wanted = &option(name);
    const Setting* found = nullptr;
    for (const Setting& setting : settings_) {
        if (setting.option == wanted) found = &setting;
    }
    return found;
}

const Setting* Settings::last_of(std::initializer_list<std::string_view> names) const {
    const Setting* winner = nullptr;
    for (const auto name : names) winner = std::max(winner, last(name), std::less<>{});
    return winner;
}

Place Settings::place(std::string_view name) const {
    const Setting* setting = last(name);
    return setting == nullptr ? Place{} : setting->place;
}

std::optional<std::string> Settings::text(std::string_view name) const {
    const Setting* setting = last(name);
    return setting == nullptr ? std::nullopt : std::optional(setting->value);
}

Strings Settings::list(std::string_view name, std::string_view separators) const {
    const Option* wanted = &option(name);
    Strings result;
    for (const auto& setting : settings_) {
        if (setting.option != wanted) continue;
        for (auto& item : items(setting.value, separators)) result.push_back(std::move(item));
    }
    return result;
}

void Settings::each(std::string_view name, const Visit& visit) const {
    const Option* wanted = &option(name);
    for (const auto& setting : settings_) {
        if (setting.option != wanted) continue;
        blaming(setting, [&] { visit(plain_value(setting.value), setting); });
    }
}

void Settings::blaming(const Setting& setting, const std::function<void()>& action) const {
    try {
        action();
    } catch (const Failure& failure) {
        Error& error = failure.error();
        error.subject = grammar_->spelling(*setting.option);
        error.value = setting.value;
        error.place = setting.place;

        const bool quoted = contains(error.message, setting.value) || setting.value.size() > 100;
        error.message =
            formatted("{}{}: {}", error.subject, quoted ? "" : " " + setting.value, error.message);

        if (setting.place.line > 0 && contains(setting.value, "$")) {
            error.fix =
                "variables are not expanded in directives: write the value itself, or give "
                "the option on the command line";
        } else if (setting.value.starts_with('=')) {
            error.fix = "put a blank, not '=', after a short option";
        } else if (error.code == Code::bad_value && looks_like_placeholder(setting.value)) {
            error.fix = "fill in the placeholder: " + error.fix;
        }
        throw;
    }
}

void Settings::refuse(const Setting& setting, Code code, std::string message,
                      std::string fix) const {
    fail({.code = code,
          .message = std::move(message),
          .fix = std::move(fix),
          .subject = grammar_->spelling(*setting.option),
          .value = setting.value,
          .place = setting.place});
}

}  // namespace berth
