// What is known of the shell at one point of a script: its variables, folder and modules.
#pragma once

#include <optional>
#include <string>

#include "base/environment.h"
#include "check/shell_reader.h"

namespace berth {

// Stands in a value for a part that only running the script would tell.
constexpr char kUnknown = '\x01';
inline bool is_known(std::string_view value) {
    return value.find(kUnknown) == std::string_view::npos;
}

// A command with its words expanded.
struct Invocation {
    const ShellCommand* source = nullptr;
    Environment assigned;  // for this command alone
    Strings words;
    std::string name;  // the first word's last part

    bool is_certain() const { return !source->conditional && !source->may_fail; }
    bool is(const Strings& names) const { return is_among(name, names); }
    // "load" for a command such as "module -q load gcc", and then its operands; none for any other.
    Strings module_words() const;
};

class ShellState {
public:
    ShellState(Environment given, const std::string& folder, Strings functions);

    Invocation expand(const ShellCommand& command) const;
    // Takes in what the command does to the shell.
    void apply(const Invocation& call);

    // Empty if it is unset, or was so at the start.
    std::optional<std::string> value(std::string_view name) const;
    std::optional<std::string> value(std::string_view name, const Invocation& call) const;
    // Empty if that cannot be told.
    std::string absolute(std::string_view path) const;
    // The file that a word would run. Empty if there is none, or there is no telling.
    std::string find_program(std::string_view word, const Invocation& call) const;

    const Strings& loaded_modules() const { return modules_; }
    const std::string& conda_root() const { return conda_root_; }
    bool has_changed_folder() const { return changed_folder_; }
    // Something has run that may have set any variable or defined any command.
    bool has_run_unknown_code() const { return unknown_code_; }
    // Something has run that may have made or replaced that file.
    bool may_have_written(std::string_view path) const;

private:
    std::string expand_word(std::string_view word, bool quoted) const;
    std::string expand_dollar(std::string_view piece) const;
    void set(const std::string& name, std::string text, const Invocation& call);
    void prepend(const std::string& name, const std::string& folder, const Invocation& call);
    void source(const Invocation& call);
    void activate_conda(const std::string& name, const Invocation& call);
    void apply_module(const Strings& words, const Invocation& call);
    void lose_track();

    Environment variables_;
    Strings functions_;
    Strings modules_;
    std::string conda_root_;
    std::string mentioned_;  // the words of every command so far
    bool changed_folder_ = false;
    bool unknown_code_ = false;
    bool has_written_ = false;
};

}  // namespace berth
