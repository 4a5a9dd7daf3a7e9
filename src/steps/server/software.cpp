#include "steps/server/software.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "dialects/common/exports.h"
#include "dialects/common/runtime.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::steps {
namespace {

constexpr const char* kModuleInitVariable = "BERTH_MODULE_INIT";

constexpr std::array kModuleInits{"/etc/profile.d/lmod.sh", "/etc/profile.d/z00_lmod.sh",
                                  "/etc/profile.d/modules.sh", "/usr/share/lmod/lmod/init/profile",
                                  "/usr/share/modules/init/sh"};

std::string find_module_init(const SiteEnvironment& site_environment) {
    if (!site_environment.module_init.empty()) return site_environment.module_init;
    const auto* found =
        std::ranges::find_if(kModuleInits, [](const char* path) { return exists(path); });
    return found == kModuleInits.end() ? "" : *found;
}

// An emulated node has a stand-in for `module`, unless this machine has the node's real modules.
bool has_emulated_modules(const Launch& launch) {
    if (!launch.rules.emulate) return false;
    const Strings& trees = launch.target.software.modules;
    return !exists(find_module_init(launch.site_environment)) ||
           (!trees.empty() && std::ranges::none_of(trees, is_folder));
}

void erase_starting_with(Environment& environment, const Strings& prefixes) {
    std::erase_if(environment, [&](const auto& entry) {
        return std::ranges::any_of(
            prefixes, [&](const auto& prefix) { return entry.first.starts_with(prefix); });
    });
}

// Only the module system knows what each module did, so it is asked to undo that.
Environment after_purge(const Environment& given, const Installation& installation) {
    Pipe result = make_pipe();
    const pid_t child = fork_to_run("berth-purge", {result.write.get()}, [&] {
        reset_signals();
        dup2(result.write.get(), STDOUT_FILENO);
        const char* line = R"(. "$0"; module --force purge >/dev/null 2>&1; exec /usr/bin/env -0)";
        return execute("/bin/bash", {"bash", "-c", line, installation.module_script()}, given);
    });
    result.write = {};
    const std::string listing = read_all(result.read.get(), "the environment", kLargestFile);
    if (wait_for(child).shell_code() != 0) return given;

    Environment purged;
    for (const auto entry : split(listing, {"\0", 1})) {
        if (const auto [name, value, found] = cut(entry, '='); found)
            purged[std::string(name)] = value;
    }
    return purged;
}

void forget_module_command(Environment& environment) {
    if (contains(lower(variable(environment, "BASH_ENV")), "mod")) environment.erase("BASH_ENV");
    erase_starting_with(environment, {"BASH_FUNC_module", "BASH_FUNC__module", "BASH_FUNC_ml%",
                                      "LMOD_CMD", "MODULES_CMD", "MODULEPATH_ROOT"});
}

// Modules that were loaded on another kind of host would put their programs and libraries first
// here.
Environment without_modules(Environment given, const Installation& installation) {
    forget_module_command(given);
    if (!variable(given, "LOADEDMODULES").empty() && given.contains(kModuleInitVariable))
        given = after_purge(given, installation);
    forget_module_command(given);
    erase_starting_with(given, {"MODULEPATH", "LOADEDMODULES", "_LMFILES_", "_ModuleTable",
                                "__LMOD_", "__MODULES_"});
    return given;
}

void put_first(Environment& environment, const char* name, const Strings& folders) {
    if (folders.empty()) return;
    Strings all = folders;
    std::ranges::copy_if(items(variable(environment, name), ":"), std::back_inserter(all),
                         [&](const auto& folder) { return !is_among(folder, folders); });
    environment[name] = join(all, ":");
}

}  // namespace

Strings node_path(const Launch& launch, const Installation& installation) {
    Strings folders = launch.target.software.path;
    if (launch.rules.emulate && launch.target.gpu.count > 0)
        folders.push_back(installation.emulated_tools());
    return folders;
}

Strings node_module_path(const Launch& launch) {
    const Software& software = launch.target.software;
    return software.needs_module_use ? Strings{} : software.modules;
}

std::string module_command_after_login(const Launch& launch, const Installation& installation) {
    if (!has_emulated_modules(launch)) return {};
    const std::string script = shell_quoted(installation.module_script());
    return formatted("export BASH_ENV={0}; . {0}\n[ -z \"${{BASH-}}\" ] || export -f module ml\n",
                     script);
}

Environment with_nodes_software(Environment given, const Launch& launch,
                                const Installation& installation) {
    const bool is_emulated = has_emulated_modules(launch);
    const std::string init =
        is_emulated ? installation.emulated_modules() : find_module_init(launch.site_environment);
    if (!init.empty()) given[kModuleInitVariable] = init;
    const std::string& origin = launch.view.spec().submit_platform;
    if (!origin.empty() && origin != platform_mark(launch.target.platform))
        given = without_modules(std::move(given), installation);

    const Strings path = node_path(launch, installation);
    if (!path.empty()) given.insert({"PATH", std::string(kUsualPath)});
    put_first(given, "PATH", path);
    put_first(given, "MODULEPATH", node_module_path(launch));
    if (init.empty()) return given;

    if (is_emulated) {
        forget_module_command(given);
        given["BERTH_NODE_MODULES"] = join(launch.target.software.modules, ":");
    }

    // BASH_ENV reaches every bash script, even one started through sh. The exported function
    // reaches an interactive bash.
    given.insert({{"BASH_ENV", installation.module_script()},
                  {"BASH_FUNC_module%%", formatted("() {{ unset -f module; . {}; module \"$@\"; }}",
                                                   shell_quoted(installation.module_script()))}});
    return given;
}

Strings with_module_command(Strings words, const std::string& path, const Environment& environment,
                            const Installation& installation) {
    const auto script = std::ranges::find(words, path);
    const Strings interpreter(words.begin(), script);
    const bool is_other_shell = !interpreter.empty() && is_bourne_shell(interpreter) &&
                                !contains(join(interpreter, " "), "bash") &&
                                !is_among(interpreter.back(), {"-", "--"});
    // After "#!/bin/bash -l", /etc/profile has put this machine's own module and PATH in place.
    const bool is_emulated_login = environment.contains("BERTH_NODE_GPUS") &&
                                   interpreter.size() == 2 && is_bourne_shell(interpreter) &&
                                   is_among(interpreter.back(), {"-l", "--login"});
    if (script == words.end() || !(is_other_shell || is_emulated_login) ||
        !environment.contains(kModuleInitVariable))
        return words;

    const std::string text = try_read_file(path).value_or("");
    std::string opening;
    if (contains(text, "module ") || contains(text, "\nml "))
        opening = formatted(". {}; ", shell_quoted(installation.module_script()));
    if (is_emulated_login && contains(text, "nvidia-smi"))
        opening += formatted("PATH={}:$PATH; ", shell_quoted(installation.emulated_tools()));
    if (!opening.empty()) words.insert(script, {"-c", opening + ". \"$0\""});
    return words;
}

}  // namespace berth::steps
