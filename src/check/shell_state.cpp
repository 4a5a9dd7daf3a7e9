#include "check/shell_state.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "check/commands.h"

namespace berth {
namespace {

// A script can double a value on every line.
constexpr std::size_t kLongestValue = 16384;

std::string unknown() { return {kUnknown}; }

std::size_t name_length(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::find_if(text,
                             [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; }) -
        text.begin());
}

// Modules that bring libraries and compilers, and so leave `python` as it was.
bool is_library_module(const std::string& module) {
    return is_among(lower(cut(module, '/').before),
                    {"cuda", "cudnn", "nccl", "gcc", "gcccore", "openmpi", "cmake"});
}

}  // namespace

Strings Invocation::module_words() const {
    if (!is({"module", "ml"})) return {};
    Strings plain;
    std::copy_if(words.begin() + 1, words.end(), std::back_inserter(plain),
                 [](const std::string& word) { return !word.starts_with('-'); });
    if (plain.empty()) return {};
    if (plain[0] == "add") plain[0] = "load";
    const bool has_verb = is_among(plain[0], items("load use unuse purge reset restore unload rm "
                                                   "swap switch list avail av spider show try-load",
                                                   " "));
    if (name == "ml" && !has_verb) plain.insert(plain.begin(), "load");
    return plain;
}

ShellState::ShellState(Environment given, const std::string& folder, Strings functions)
    : variables_(std::move(given)), functions_(std::move(functions)) {
    variables_["PWD"] = folder;
    if (const std::string conda = variable(variables_, "CONDA_EXE"); !conda.empty())
        conda_root_ = parent_of(parent_of(conda));
}

std::optional<std::string> ShellState::value(std::string_view name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> ShellState::value(std::string_view name, const Invocation& call) const {
    return call.assigned.contains(name) ? variable(call.assigned, name) : value(name);
}

std::string ShellState::expand_dollar(std::string_view piece) const {
    if (piece == "$(pwd)" || piece == "`pwd`") return variable(variables_, "PWD");
    if (!piece.starts_with("${") || !piece.ends_with('}')) return unknown();
    const std::string_view inside = piece.substr(2, piece.size() - 3);
    const std::string_view name = inside.substr(0, name_length(inside));
    const std::string_view rest = inside.substr(name.size());
    const auto known = value(name);
    if (rest.empty()) return known.value_or(unknown());
    if (!rest.starts_with(":-") || contains(rest, "${")) return unknown();
    if (known && !known->empty()) return *known;
    return unknown_code_ || name.empty() || is_digit(name[0]) ? unknown()
                                                              : expand_word(rest.substr(2), false);
}

std::string ShellState::expand_word(std::string_view word, bool quoted) const {
    std::string text;
    for (std::size_t at = 0; at < word.size() && text.size() < kLongestValue;) {
        const char c = word[at];
        const bool is_plain = quoted && c != '$' && c != '`' && c != '\\';
        std::size_t end = is_plain ? at + 1 : end_of_piece(word, at);
        const std::string_view piece = word.substr(at, end - at);
        const bool starts_path = at == 0 || word[at - 1] == ':';
        if (is_plain) {
            text += c;
        } else if (c == '\\') {
            text += piece.substr(1);
        } else if (c == '\'' || c == '"') {
            const std::string_view inside = piece.substr(1, piece.size() - 2);
            text += c == '"' ? expand_word(inside, true) : std::string(inside);
        } else if (piece == "$") {
            const std::string_view name = word.substr(end, name_length(word.substr(end)));
            text += value(name).value_or(unknown());
            end += name.size();
        } else if (c == '$' || c == '`') {
            text += expand_dollar(piece);
        } else if (c == '~' && starts_path) {
            text += end == word.size() || word[end] == '/' ? value("HOME").value_or(unknown())
                                                           : unknown();
        } else {
            text += contains("*?{(", {&c, 1}) ? unknown() : std::string(piece);
        }
        at = end;
    }
    return text.size() < kLongestValue ? text : unknown();
}

Invocation ShellState::expand(const ShellCommand& command) const {
    Invocation call{.source = &command};
    const bool declares =
        is_among(command.words[0], {"export", "declare", "readonly", "local", "typeset"});
    for (const std::string& word : command.words) {
        const std::string name(call.words.empty() || declares ? assigned_name(word) : "");
        if (!name.empty()) {
            const std::string before = word[name.size()] == '+' ? value(name).value_or("") : "";
            call.assigned[name] = before + expand_word(cut(word, '=').after, false);
        } else if (word.starts_with('$') && !contains(word, "\"")) {
            for (auto& part : items(expand_word(word, false), " \t\n"))
                call.words.push_back(std::move(part));
        } else {
            call.words.push_back(expand_word(word, false));
        }
    }
    if (declares) call.words.clear();
    if (!call.words.empty()) call.name = base_name(call.words[0]);
    return call;
}

void ShellState::set(const std::string& name, std::string text, const Invocation& call) {
    variables_[name] = call.source->conditional ? unknown() : std::move(text);
}

void ShellState::prepend(const std::string& name, const std::string& folder,
                         const Invocation& call) {
    const std::string first = folder.empty() || call.source->conditional ? unknown() : folder;
    variables_[name] = (first + ":" + value(name).value_or("")).substr(0, kLongestValue);
}

void ShellState::lose_track() {
    unknown_code_ = true;
    for (const char* name : {"PATH", "MODULEPATH"}) variables_[name] = unknown();
}

void ShellState::activate_conda(const std::string& name, const Invocation& call) {
    const std::string home = value("HOME").value_or("");
    Strings places{absolute(name)};
    if (!contains(name, "/")) {
        places = {name == "base" ? conda_root_ : formatted("{}/envs/{}", conda_root_, name),
                  formatted("{}/.conda/envs/{}", home, name)};
        for (auto& listed :
             items(try_read_file(home + "/.conda/environments.txt").value_or(""), "\n")) {
            if (listed.ends_with("/envs/" + name)) places.push_back(std::move(listed));
        }
    }
    const auto found = std::ranges::find_if(places, [](const std::string& place) {
        return !place.empty() && is_folder(place + "/bin");
    });
    prepend("PATH", found == places.end() ? "" : *found + "/bin", call);
}

void ShellState::source(const Invocation& call) {
    const std::string typed = call.words.size() > 1 ? call.words[1] : "";
    const std::string path = absolute(typed);
    const std::string prefix = path.empty() ? "" : parent_of(parent_of(path));
    const bool is_conda =
        typed == "activate" || (typed.ends_with("/activate") && is_folder(prefix + "/condabin"));
    if (is_conda) {
        if (typed != "activate") conda_root_ = prefix;
        unknown_code_ = true;
        activate_conda(call.words.size() > 2 ? call.words[2] : "base", call);
    } else if (typed.ends_with("bin/activate")) {
        prepend("PATH", is_folder(prefix + "/bin") ? prefix + "/bin" : "", call);
    } else if (path.ends_with("/etc/profile.d/conda.sh") && !call.source->conditional) {
        conda_root_ = parent_of(prefix);
        unknown_code_ = true;
        prepend("PATH", conda_root_ + "/condabin", call);
    } else {
        conda_root_.clear();
        lose_track();
    }
}

void ShellState::apply_module(const Strings& words, const Invocation& call) {
    const std::string& verb = words[0];
    if (is_among(verb, {"list", "avail", "av", "spider", "show", "unuse"})) return;
    if (verb == "purge") modules_.clear();
    if (verb == "restore") return lose_track();
    bool may_shadow = verb != "use" && verb != "load";
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (verb == "use") prepend("MODULEPATH", absolute(words[i]), call);
        if (verb != "load") continue;
        modules_.push_back(words[i]);
        may_shadow = may_shadow || !is_library_module(words[i]);
    }
    // Compilers and launchers may come from any module, but no module brings the user's own
    // programs.
    if (may_shadow && (verb == "load" || value("LOADEDMODULES"))) prepend("PATH", "", call);
}

void ShellState::apply(const Invocation& call) {
    if (call.words.empty()) {
        for (const auto& [name, text] : call.assigned) set(name, text, call);
        return;
    }
    const std::string operand = call.words.size() > 1 ? call.words.back() : "";
    if (call.is({"cd", "pushd", "popd"})) {
        const std::string folder = absolute(
            call.words.size() == 1 && call.name == "cd" ? value("HOME").value_or("") : operand);
        set("PWD", folder.empty() || operand == "-" ? unknown() : folder, call);
        changed_folder_ = true;
    } else if (call.is({"source", "."})) {
        source(call);
    } else if (call.is({"conda", "mamba", "micromamba"}) && is_among("activate", call.words)) {
        activate_conda(operand == "activate" ? "base" : operand, call);
    } else if (const Strings words = call.module_words(); !words.empty()) {
        apply_module(words, call);
    } else if (call.is({"for", "read"})) {
        for (const std::string& name : std::span(call.words).subspan(1))
            variables_[name] = unknown();
    } else if (call.name == "unset") {
        for (const std::string& name : call.words)
            call.source->conditional ? set(name, {}, call) : void(variables_.erase(name));
    } else if (call.is({"eval", "deactivate", "spack", "workon"}) || call.is(functions_) ||
               operand == "deactivate" || !is_known(call.name)) {
        lose_track();
        has_written_ = has_written_ || !call.is({"eval", "deactivate"});
    } else {
        has_written_ = has_written_ || may_write_files(call);
        if (!call.is({"echo", "ls", "file", "ldd", "chmod", "which"}))
            mentioned_ += join({call.words.begin() + 1, call.words.end()}, " ") + " ";
    }
}

bool ShellState::may_have_written(std::string_view path) const {
    return has_written_ || contains(mentioned_, base_name(path) + " ");
}

std::string ShellState::absolute(std::string_view path) const {
    const std::string whole = resolve_path(variable(variables_, "PWD"), path);
    return is_known(whole) && !path.empty() ? whole : "";
}

std::string ShellState::find_program(std::string_view word, const Invocation& call) const {
    const auto runs = [](const std::string& path) {
        return access(path.c_str(), X_OK) == 0 && is_regular_file(path);
    };
    if (word.empty() || is_among(word, functions_) || is_shell_builtin(word)) return {};
    if (contains(word, "/")) return runs(absolute(word)) ? absolute(word) : "";
    if (!modules_.empty() && is_toolchain(word) &&
        !value("PATH", call).value_or("").starts_with(value("HOME").value_or("/")))
        return {};
    for (const auto& folder : items(value("PATH", call).value_or(""), ":")) {
        const std::string path = absolute(formatted("{}/{}", folder, word));
        if (path.empty() || runs(path)) return path;
    }
    return {};
}

}  // namespace berth
