// What source, eval, conda and uv do to the shell.
#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "client/checks/shell_state.h"
#include "os/files.h"

namespace berth::checks {
namespace {

constexpr std::string_view kCondaProfile = "/etc/profile.d/conda.sh";

// The ROOT of ROOT/bin/conda or ROOT/condabin/conda.
std::string root_of_conda(const std::string& program) {
    const std::string root = program.empty() ? "" : parent_of(parent_of(real_path(program)));
    return root.starts_with('/') && is_folder(root + "/conda-meta") ? root : "";
}

// The installation whose conda.sh the text names, as 'conda init' writes it into a start-up file.
std::string conda_profile_in(const std::string& text) {
    const std::size_t end = text.find(kCondaProfile);
    if (end == std::string::npos) return {};
    const std::size_t start = text.find_last_of(" \t\n\"'", end) + 1;
    return text.substr(start, end - start);
}

}  // namespace

std::string ShellState::conda_root() const {
    if (hooked_root_) return *hooked_root_;
    const bool is_function = variables_.contains("BASH_FUNC_conda%%");
    const std::string found = is_function ? "" : find_program("conda", {});
    if (!found.empty()) return root_of_conda(found);
    const std::string inherited = variable(variables_, "CONDA_EXE");
    if (inherited.empty() || !is_known(inherited) ||
        (!is_function && value("PATH") != starting_path_))
        return {};
    return parent_of(parent_of(inherited));
}

bool ShellState::is_guessed(const std::string& path) const {
    return std::ranges::any_of(guessed_, [&](const auto& root) { return is_inside(path, root); });
}

std::string ShellState::conda_environment(const std::string& name, const std::string& tool) const {
    if (contains(name, "/")) return is_folder(absolute(name) + "/bin") ? absolute(name) : "";
    std::string root = tool == "micromamba" ? variable(variables_, "MAMBA_ROOT_PREFIX") : "";
    if (contains(tool, "/")) root = root_of_conda(absolute(tool));
    if (tool == "conda" || tool == "mamba") root = conda_root();
    if (name == "base") return root;

    const std::string home = value("HOME").value_or("");
    Strings places{formatted("{}/envs/{}", root, name)};
    // Another installation may have its own environment of that name.
    if (!root.empty() || (tool == "conda" && value("PATH") == starting_path_)) {
        places.push_back(formatted("{}/.conda/envs/{}", home, name));
        for (auto& listed : items(text_of_file(home + "/.conda/environments.txt"), "\n")) {
            if (listed.ends_with("/envs/" + name)) places.push_back(std::move(listed));
        }
    }
    const auto found = std::ranges::find_if(
        places, [](const std::string& place) { return is_folder(place + "/bin"); });
    return found == places.end() ? "" : *found;
}

void ShellState::activate_conda(const std::string& name, const Invocation& call) {
    const std::string root = conda_root();
    const std::string folder =
        conda_environment(name, call.is({"source", "."}) ? "conda" : call.name);
    if (!contains(name, "/") && is_guessed(root) && !is_among(folder, guessed_))
        guessed_.push_back(folder);
    if (!root.empty()) hooked_root_ = root;
    unknown_environment_ = !is_known(name);
    prepend("PATH", folder.empty() ? "" : folder + "/bin", call);
}

// Sets PATH for a command that "conda run", "uv run" or the like starts.
void ShellState::enter_environment(const Strings& wrapper, Invocation& call) const {
    const std::string tool = base_name(wrapper[0]);
    if (!is_listed(tool, " conda mamba micromamba uv pixi poetry ")) return;
    std::string folder;
    if (tool == "uv") {
        const bool is_usual = std::all_of(wrapper.begin() + 1, wrapper.end(), [](const auto& word) {
            return is_listed(word, " run -- -q --quiet --frozen --locked --no-sync --offline ");
        });
        if (is_usual && !value("UV_PROJECT_ENVIRONMENT", call)) folder = absolute(".venv", call);
        // uv may make the environment anew.
        call.is_guess = true;
    } else if (tool != "pixi" && tool != "poetry") {
        for (const auto& name : option_values(wrapper, {"-n", "--name"}))
            folder = conda_environment(name, wrapper[0]);
        for (const auto& path : option_values(wrapper, {"-p", "--prefix"})) folder = absolute(path);
    }
    call.assigned["PATH"] = (folder.empty() ? "" : folder + "/bin:") + kUnknown;
}

void ShellState::hook_conda(const std::string& root, const Invocation& call) {
    hooked_root_ = call.source->conditional ? "" : root;
    unknown_code_ = true;
}

void ShellState::source_unknown(const std::string& path) {
    const std::string text = text_of_file(path);
    std::string root = conda_root();
    const Strings names = names_in(text);
    const auto has = [&](const char* name) { return is_among(name, names); };
    if (const std::string named = conda_profile_in(text); !named.empty())
        root = absolute(expand_word(named, false));
    else if (!is_listed(base_name(path), " .bashrc .bash_profile .profile "))
        root.clear();

    const bool is_plain = !text.empty() && !has("source") && !has("eval") && !contains(text, ". ");
    forget_variables(is_plain ? &names : nullptr);
    if (has("cd") && !base_name(path).starts_with('.')) forget("PWD");
    lose_track();
    // A file that asks for the architecture may have a conda for each.
    if (root.empty() || has("uname") || has("arch") || has("HOSTTYPE")) return;
    hooked_root_ = root;
    guessed_.push_back(root);
}

void ShellState::source(const Invocation& call) {
    const std::string typed = call.words.size() > 1 ? call.words[1] : "";
    const std::string path = absolute(typed);
    const std::string prefix = path.empty() ? "" : parent_of(parent_of(path));
    const bool is_conda =
        typed == "activate" || (typed.ends_with("/activate") && is_folder(prefix + "/condabin"));
    if (is_conda) {
        hook_conda(typed == "activate" ? conda_root() : prefix, call);
        activate_conda(call.words.size() > 2 ? call.words[2] : "base", call);
    } else if (typed.ends_with("bin/activate")) {
        const bool is_there = !prefix.empty() && is_folder(prefix + "/bin");
        unknown_environment_ = path.empty();
        prepend("PATH", is_there ? prefix + "/bin" : "", call);
    } else if (typed.ends_with(kCondaProfile)) {
        hook_conda(path.empty() ? "" : parent_of(prefix), call);
        prepend("PATH", path.empty() ? "" : parent_of(prefix) + "/condabin", call);
    } else {
        source_unknown(path);
    }
}

void ShellState::evaluate(const Invocation& call) {
    const ShellText text = read_shell(substituted_text(call.source->words.back()));
    const Invocation inner = text.commands.size() == 1 ? expand(text.commands[0]) : Invocation{};
    if (!inner.is({"conda", "mamba", "micromamba"}) || !is_among("hook", inner.words)) {
        forget_variables();
        lose_track();
        return;
    }

    const std::string& tool = inner.words[0];
    std::string root = contains(tool, "/") ? root_of_conda(absolute(tool)) : conda_root();
    if (inner.name == "micromamba") root.clear();
    hook_conda(root, call);
    // The hook may activate the base environment.
    prepend("PATH", "", call);
}

}  // namespace berth::checks
