// What is known of the shell at one point of a script: its variables, folder and modules.
#pragma once

#include <optional>
#include <string>

#include "client/checks/invocation.h"

namespace berth::checks {

// A script can double a value on every line.
constexpr std::size_t kLongestValue = 16384;

class ShellState {
public:
    ShellState(Environment given, const std::string& folder);

    Invocation expand(const ShellCommand& command) const;
    // Applies what the command does to the shell.
    void apply(const Invocation& call);
    // Applies what a shell that the command starts would inherit.
    void inherit(const Invocation& call);
    // Something has run that may have set any variable or defined any command.
    void lose_track();
    void forget(const std::string& name) { variables_[name] = {kUnknown}; }
    // Sets $1 and the rest, and returns their old values.
    Strings set_arguments(Strings arguments);

    // Empty if the variable is unset.
    std::optional<std::string> value(std::string_view name) const;
    std::optional<std::string> value(std::string_view name, const Invocation& call) const;
    // The absolute path; empty if it is not known until the job runs.
    std::string absolute(std::string_view path) const;
    std::string absolute(std::string_view path, const Invocation& call) const;
    // The file that a word would run. Empty if there is none, or there is no telling.
    std::string find_program(std::string_view word, const Invocation& call) const;

    const Strings& loaded_modules() const { return modules_; }
    // The installation that a bare "conda" belongs to; empty if there is no telling.
    std::string conda_root() const;
    // Whether the path is in a conda installation or environment that was only guessed at.
    bool is_guessed(const std::string& path) const;
    bool is_in_unknown_environment() const { return unknown_environment_; }
    std::size_t variable_count() const { return variables_.size(); }
    bool has_changed_folder() const { return changed_folder_; }
    bool has_run_unknown_code() const { return unknown_code_; }

private:
    // expansion.cpp
    std::string expand_word(std::string_view word, bool quoted) const;
    std::string expand_dollar(std::string_view piece) const;
    std::string expand_character(std::string_view word, std::size_t at) const;
    void add_words(const std::string& word, Strings& words) const;

    // activation.cpp
    void source(const Invocation& call);
    void source_unknown(const std::string& path);
    void evaluate(const Invocation& call);
    void hook_conda(const std::string& root, const Invocation& call);
    void activate_conda(const std::string& name, const Invocation& call);
    std::string conda_environment(const std::string& name, const std::string& tool) const;
    void enter_environment(const Strings& wrapper, Invocation& call) const;

    void set(const std::string& name, std::string text, const Invocation& call);
    void prepend(const std::string& name, const std::string& folder, const Invocation& call);
    void apply_module(const Strings& words, const Invocation& call);
    void change_folder(const Invocation& call);
    void apply_builtin(const Invocation& call);
    void forget_set_in_words(const Invocation& call);
    void forget_variables(const Strings* only = nullptr);

    Environment variables_;
    std::string starting_path_;
    Strings arguments_{{kUnknown}};
    Strings modules_;
    std::optional<std::string> hooked_root_;  // once conda is a function; empty if it is unknown
    Strings guessed_;
    bool unknown_environment_ = false;
    bool changed_folder_ = false;
    bool unknown_code_ = false;
};

}  // namespace berth::checks
