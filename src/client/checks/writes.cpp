#include "client/checks/writes.h"

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "os/files.h"

namespace berth::checks {
namespace {

bool only_reads(const Strings& words) {
    const std::string name = base_name(words[0]);
    if (name == "git")
        return is_listed(subcommand_of(words),
                         " rev-parse log status diff describe show branch config remote ls-files ");
    return is_shell_builtin(name) || only_informs(words) ||
           is_listed(name,
                     " ls file ldd chmod which type command cat head tail grep wc date hostname "
                     "nvidia-smi uname whoami id env printenv sleep df du free lscpu nproc stat "
                     "scontrol squeue qstat bjobs sort cut tr basename dirname realpath readlink "
                     "seq md5sum sha256sum diff cmp ");
}

Strings operands_of(const Strings& words) {
    Strings operands;
    std::copy_if(words.begin() + 1, words.end(), std::back_inserter(operands),
                 [](const std::string& word) { return !word.starts_with('-') && !word.empty(); });
    return operands;
}

// An unknown part of `pattern` stands for anything.
bool covers(std::string_view pattern, const std::string& path) {
    if (is_known(pattern)) return is_inside(path, pattern);
    const std::string_view start = cut(pattern, kUnknown).before;
    const std::string_view end = trim_end(pattern.substr(pattern.rfind(kUnknown) + 1), "/");
    return path.starts_with(start) &&
           contains(path.substr(start.size()) + "/", formatted("{}/", end));
}

// The job's temporary folder is new, so nothing that can be seen now is in it.
bool is_temporary(const std::string& path, const Invocation& call) {
    return !is_known(path) && contains(join(call.source->words, " "), "TMPDIR");
}

// Builds and ordinary programs seldom make these.
bool is_environment_or_image(const std::string& path) {
    return is_python(base_name(path)) || path.ends_with("/site-packages") || path.ends_with(".sif");
}

}  // namespace

void Writes::touch(std::string_view path, Change change, const std::string& copy_of) {
    constexpr std::size_t kMostTouches = 500;
    std::string whole = resolve_path(folder_, path);
    if (touches_.size() == kMostTouches || contains(whole, "/..")) {
        anywhere_ = Change::possible;
        named_.insert(base_name(whole));
    } else {
        touches_.push_back({std::move(whole), change, copy_of});
    }
}

void Writes::note_operands(const Invocation& call) {
    for (const auto& path : operands_of(call.words)) {
        if (!is_temporary(path, call))
            touch(path, is_known(path) ? Change::expected : Change::possible);
    }
}

void Writes::note_copy(const Invocation& call) {
    Strings sources = operands_of(call.words);
    if (sources.empty()) return;
    const Strings named = call.name == "rsync" ? Strings{} : option_values(call.words, {"-t"});
    std::string to = sources.size() == 1 ? "." : sources.back();
    if (!named.empty()) to = named[0];
    if (named.empty() && sources.size() > 1) sources.pop_back();
    if (is_temporary(to, call)) return;
    if (!is_known(to)) {
        touch(to, Change::possible);
        return;
    }

    const bool is_into = to == "." || to.ends_with('/') ||
                         (call.name != "ln" && is_folder(resolve_path(folder_, to)));
    if (!is_into) {
        touch(to, Change::expected);
        return;
    }
    for (const std::string& source : sources) note_copy_into(to, source);
}

void Writes::note_copy_into(const std::string& to, const std::string& source) {
    const Cut remote = cut(source, ':');
    const std::string name = base_name(remote.found ? remote.after : source);
    if (!name.empty() && name != "." && is_known(name)) {
        touch(resolve_path(to, name), Change::expected);
        return;
    }
    // What a folder holds is copied, and not the folder.
    const std::string from = parent_of(resolve_path(folder_, source));
    if (is_folder(from)) {
        touch(to, Change::expected, from);
    } else {
        touch(to, Change::possible);
    }
}

void Writes::note_unpacking(const Invocation& call) {
    const std::string mode = call.words.size() > 1 ? call.words[1] : "";
    if (call.name == "tar" && !mode.starts_with("--") && contains(mode, "c")) return;
    const Strings named = option_values(call.words, {"-C", "--directory", "-d"});
    const std::string to = named.empty() ? "." : named[0];
    if (!is_temporary(to, call)) touch(to, Change::possible);
}

void Writes::note_installation(const Strings& words) {
    has_installed_ = true;
    const std::string anywhere{'/', kUnknown};
    const bool replaces = is_among("--force-reinstall", words) || is_among("--reinstall", words);
    touch(anywhere + "/site-packages", replaces ? Change::expected : Change::possible);
    if (base_name(words[0]) == "uv") touch(".venv", Change::possible);

    if (!makes_environment(words)) return;
    const Strings names = option_values(words, {"-n", "--name"});
    for (const auto& name : names) touch(formatted("{}/envs/{}", anywhere, name), Change::expected);
    for (const auto& place : option_values(words, {"--prefix"})) touch(place, Change::expected);
    for (const auto& operand : operands_of(words)) {
        if (operand != "venv" || words.back() == "venv") touch(operand, Change::expected);
    }
    if (base_name(words[0]) == "uv") touch(".venv", Change::expected);
    // With "conda env create", the environment's name is in a file.
    if (names.empty() && is_among("env", words)) touch(anywhere + "/envs", Change::possible);
}

void Writes::note_program(const Invocation& call) {
    has_run_program_ = true;
    for (std::size_t i = 1; i < call.words.size(); ++i) {
        const Cut option = cut(call.words[i], '=');
        named_.insert(base_name(trim_end(option.found ? option.after : option.before, "/")));
    }
    if (call.is({"apptainer", "singularity"}) && subcommand_of(call.words) == "pull")
        touch(std::string{kUnknown} + "_" + kUnknown + ".sif", Change::possible);

    const bool is_shell = call.is({"bash", "sh"});
    const bool is_script = is_shell || call.name.ends_with(".sh");
    if (is_script || call.is({"git", "pixi"}) || !is_known(call.name)) anywhere_ = Change::possible;
    const std::string script = is_shell ? subcommand_of(call.words) : call.words[0];
    if (!is_script || has_built_ || read_scripts_.contains(script)) return;
    read_scripts_.insert(script);
    note_script(text_of_file(resolve_path(folder_, script)));
}

void Writes::note_script(const std::string& text) {
    has_built_ =
        has_built_ || std::ranges::any_of(read_shell(text).commands, [](const auto& command) {
            const Strings words = innermost_words(command);
            return !words.empty() && may_build(words);
        });
}

void Writes::note(const Invocation& call, const std::string& folder) {
    folder_ = folder;
    for (const std::string& output : call.outputs) {
        if (is_known(output)) touch(output, Change::expected);
    }
    if (call.name == "eval" && !contains(call.source->words.back(), "hook"))
        has_run_program_ = true;
    if (call.words.empty() || only_reads(call.words) || call.source->words[0].starts_with("(("))
        return;

    if (call.name == "mkdir") {
        for (const auto& operand : operands_of(call.words))
            new_folders_.push_back(resolve_path(folder_, operand));
    } else if (call.is({"rm", "rmdir", "touch", "tee"})) {
        note_operands(call);
    } else if (call.is({"cp", "mv", "ln", "rsync", "scp", "install"})) {
        note_copy(call);
    } else if (call.is({"tar", "unzip"})) {
        note_unpacking(call);
    } else if (installs_packages(call.words) || makes_environment(call.words)) {
        note_installation(call.words);
    } else {
        has_built_ = has_built_ || may_build(call.words);
        note_program(call);
    }
}

Change Writes::at(const std::string& path) const {
    const bool is_lasting = is_environment_or_image(path);
    const auto holds = [&](const std::string& folder) { return is_inside(folder, path); };
    if ((has_built_ && !is_lasting) || named_.contains(base_name(path)) ||
        (!exists(path) && std::ranges::any_of(new_folders_, holds)))
        return Change::expected;

    Change change = has_run_program_ && !is_lasting ? Change::conceivable : Change::none;
    if (has_built_ || (has_installed_ && !is_lasting && parent_of(path).ends_with("/bin")))
        change = Change::possible;
    for (const Touch& one : touches_) {
        if (!covers(one.path, path)) continue;
        if (one.copy_of.empty() ||
            exists(one.copy_of +
                   path.substr(std::min(trim_end(one.path, "/").size(), path.size()))))
            change = std::max(change, one.change);
    }
    return std::max(change, anywhere_);
}

bool Writes::reach_into(const std::string& folder) const {
    return named_.contains(base_name(folder)) ||
           std::ranges::any_of(touches_, [&](const Touch& one) {
               return is_inside(one.path, folder) || covers(one.path, folder);
           });
}

}  // namespace berth::checks
