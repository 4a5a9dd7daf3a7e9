#include "client/checks/shell_state.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "dialects/common/runtime.h"
#include "os/files.h"

namespace berth::checks {
namespace {

// Modules that bring libraries and compilers, and so leave `python` as it was.
bool is_library_module(const std::string& module) {
    return is_listed(lower(cut(module, '/').before), " cuda cudnn nccl gcc gcccore openmpi cmake ");
}

bool may_bring_conda(const std::string& module) {
    const std::string name = lower(module);
    return contains(name, "conda") || contains(name, "forge") || contains(name, "mamba") ||
           !is_known(name);
}

bool assigns_by_arithmetic(const std::string& word) {
    return contains(word, "((") && (contains(word.substr(word.find("((")), "=") ||
                                    contains(word, "++") || contains(word, "--"));
}

}  // namespace

ShellState::ShellState(Environment given, const std::string& folder)
    : variables_(std::move(given)), starting_path_(variable(variables_, "PATH")) {
    variables_["PWD"] = folder;
}

Strings ShellState::set_arguments(Strings arguments) {
    return std::exchange(arguments_, std::move(arguments));
}

std::optional<std::string> ShellState::value(std::string_view name) const {
    if (name.size() == 1 && name[0] > '0' && name[0] <= '9') {
        const auto count = name[0] - '0';
        // An unknown word may be several, or none.
        if (count > std::ssize(arguments_) ||
            !std::all_of(arguments_.begin(), arguments_.begin() + count, is_known))
            return std::nullopt;
        return arguments_[static_cast<std::size_t>(count - 1)];
    }
    const auto found = variables_.find(name);
    return found == variables_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> ShellState::value(std::string_view name, const Invocation& call) const {
    return call.assigned.contains(name) ? variable(call.assigned, name) : value(name);
}

void ShellState::set(const std::string& name, std::string text, const Invocation& call) {
    variables_[name] = call.source->conditional ? std::string{kUnknown} : std::move(text);
}

void ShellState::prepend(const std::string& name, const std::string& folder,
                         const Invocation& call) {
    const std::string first =
        folder.empty() || call.source->conditional ? std::string{kUnknown} : folder;
    variables_[name] = (first + ":" + value(name).value_or("")).substr(0, kLongestValue);
}

void ShellState::inherit(const Invocation& call) {
    for (const auto& [name, text] : call.assigned) variables_[name] = text;
    changed_folder_ = changed_folder_ || call.assigned.contains("PWD");
}

void ShellState::lose_track() {
    unknown_code_ = true;
    hooked_root_ = "";
    forget("PATH");
    forget("MODULEPATH");
}

// Forgets the variables in `only`, or all if it is null, except those that scripts leave alone.
void ShellState::forget_variables(const Strings* only) {
    for (auto& [name, text] : variables_) {
        if (is_listed(name, " HOME USER PWD ") || dialect_of_variable(name)) continue;
        if (only == nullptr || is_among(name, *only)) text = {kUnknown};
    }
}

// Forgets the variables that a word sets, as ((N += 1)) and ${NAME:=value} do. After ${NAME:?} or a
// test of NAME, it cannot be taken for unset either.
void ShellState::forget_set_in_words(const Invocation& call) {
    const bool tests = call.is({"[", "[[", "test"});
    for (const std::string& word : call.source->words) {
        if (assigns_by_arithmetic(word)) {
            for (const auto& name : names_in(word.substr(word.find("((")))) forget(name);
        }
        for (auto at = word.find('$'); at != std::string::npos; at = word.find('$', at + 1)) {
            const bool braced = word[at + 1] == '{';
            const std::string_view rest = std::string_view(word).substr(at + (braced ? 2 : 1));
            const std::string name(leading_name(rest));
            const std::string_view next = trim(rest.substr(name.size(), 2), ":");
            const bool sets = braced && (next.starts_with('=') || next.starts_with('?'));
            if ((sets || tests) && !name.empty() && value(name).value_or("").empty()) forget(name);
        }
    }
}

void ShellState::apply_module(const Strings& words, const Invocation& call) {
    const std::string& verb = words[0];
    if (verb == "purge") modules_.clear();
    if (verb == "restore" || verb == "r") {
        lose_track();
        return;
    }

    const bool loads = is_listed(verb, " load try-load try-add load-any ");
    bool may_shadow = is_listed(verb, " purge reset unload rm del delete remove erase update ") &&
                      value("LOADEDMODULES");
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (verb == "use") prepend("MODULEPATH", absolute(words[i]), call);
        if (!loads) continue;
        modules_.push_back(words[i]);
        may_shadow = may_shadow || !is_library_module(words[i]);
        if (may_bring_conda(words[i])) hooked_root_ = "";
    }
    // Compilers and launchers may come from any module, but no module brings the user's own
    // programs.
    if (may_shadow) prepend("PATH", "", call);
}

void ShellState::change_folder(const Invocation& call) {
    const Strings& words = call.words;
    const std::string operand = words.size() > 1 ? words.back() : "";
    const std::string folder =
        absolute(words.size() == 1 && call.name == "cd" ? value("HOME").value_or("") : operand);
    set("PWD", folder.empty() || operand == "-" ? std::string{kUnknown} : folder, call);
    changed_folder_ = true;
}

void ShellState::apply_builtin(const Invocation& call) {
    const Strings& words = call.words;
    if (call.is({"cd", "pushd", "popd"})) {
        change_folder(call);
    } else if (call.is({"for", "select"}) && words.size() > 1) {
        forget(words[1]);
    } else if (call.is({"read", "let", "mapfile", "readarray", "getopts"})) {
        for (const auto& name : names_in(join(words, " "))) forget(name);
    } else if (call.name == "printf") {
        for (const auto& name : option_values(words, {"-v"})) forget(name);
    } else if (call.name == "unset") {
        for (const std::string& name : words) {
            if (call.source->conditional) {
                forget(name);
            } else {
                variables_.erase(name);
            }
        }
    } else if (call.name == "shift" || (call.name == "set" && !sets_only_options(words))) {
        arguments_ = {{kUnknown}};
    } else if (contains(words[0], "]=")) {
        forget(std::string(leading_name(words[0])));
    }
}

void ShellState::apply(const Invocation& call) {
    forget_set_in_words(call);
    if (call.words.empty()) {
        // As in: export $(cat settings)
        if (std::ranges::any_of(call.source->words, [](const std::string& word) {
                return assigned_name(word).empty() && word.find_first_of("$`") != std::string::npos;
            })) {
            forget_variables();
            unknown_code_ = true;
        }
        for (const auto& [name, text] : call.assigned) set(name, text, call);
        return;
    }

    // Any other wrapper runs the command in a process of its own.
    if (!call.image.empty() ||
        (!call.wrappers.empty() && !is_listed(call.wrappers.back()[0], " time command ")))
        return;
    const std::string& last = call.words.back();
    if (call.is({"source", "."})) {
        source(call);
    } else if (call.name == "eval") {
        evaluate(call);
    } else if (activates_conda(call.words)) {
        activate_conda(last == "activate" ? "base" : last, call);
    } else if (const Strings words = call.module_words(); !words.empty()) {
        apply_module(words, call);
    } else if (last == "deactivate") {
        unknown_code_ = true;
        forget("PATH");
    } else if (call.is({"spack", "workon"}) ||
               (!is_known(call.name) && !call.source->words[0].starts_with("(("))) {
        lose_track();
    } else {
        apply_builtin(call);
    }
}

std::string ShellState::absolute(std::string_view path) const { return absolute(path, {}); }

std::string ShellState::absolute(std::string_view path, const Invocation& call) const {
    const std::string whole = resolve_path(value("PWD", call).value_or(""), path);
    return is_known(whole) && !path.empty() ? whole : "";
}

std::string ShellState::find_program(std::string_view word, const Invocation& call) const {
    constexpr std::size_t kMostFolders = 100;
    const auto runs = [](const std::string& path) {
        return access(path.c_str(), X_OK) == 0 && is_regular_file(path);
    };
    if (word.empty() || is_shell_builtin(word)) return {};
    if (contains(word, "/")) return runs(absolute(word, call)) ? absolute(word, call) : "";
    const std::string search_path = value("PATH", call).value_or("");
    if (!modules_.empty() && is_toolchain(word) &&
        !search_path.starts_with(value("HOME").value_or("/")))
        return {};

    std::string_view rest = search_path;
    for (std::size_t tried = 0; tried < kMostFolders && !rest.empty(); ++tried) {
        const Cut next = cut(rest, ':');
        rest = next.after;
        if (next.before.empty()) continue;
        const std::string path = absolute(formatted("{}/{}", next.before, word), call);
        if (path.empty() || runs(path)) return path;
    }
    return {};
}

}  // namespace berth::checks
