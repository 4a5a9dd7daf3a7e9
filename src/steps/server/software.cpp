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

// Modules that were loaded on another kind of host would put their programs and libraries first
// here.
Environment without_modules(Environment given, const Installation& installation) {
    const auto forget_program = [&] {
        if (contains(lower(variable(given, "BASH_ENV")), "mod")) given.erase("BASH_ENV");
        erase_starting_with(given, {"BASH_FUNC_module", "BASH_FUNC__module", "BASH_FUNC_ml%",
                                    "LMOD_CMD", "MODULES_CMD", "MODULEPATH_ROOT"});
    };
    forget_program();
    if (!variable(given, "LOADEDMODULES").empty() && given.contains(kModuleInitVariable))
        given = after_purge(given, installation);
    forget_program();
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

Environment with_nodes_software(Environment given, const Launch& launch,
                                const Installation& installation) {
    const std::string init = find_module_init(launch.site_environment);
    if (!init.empty()) given[kModuleInitVariable] = init;
    const std::string& origin = launch.view.spec().submit_platform;
    if (!origin.empty() && origin != platform_mark(launch.target.platform))
        given = without_modules(std::move(given), installation);

    const Software& software = launch.target.software;
    if (!software.path.empty()) given.insert({"PATH", std::string(kUsualPath)});
    put_first(given, "PATH", software.path);
    put_first(given, "MODULEPATH", software.modules);
    if (init.empty()) return given;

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
    if (script == words.end() || !is_other_shell || !environment.contains(kModuleInitVariable))
        return words;

    const std::string text = try_read_file(path).value_or("");
    if (contains(text, "module ") || contains(text, "\nml "))
        words.insert(script, {"-c", formatted(". {}; . \"$0\"",
                                              shell_quoted(installation.module_script()))});
    return words;
}

Strings in_container(const std::string& image, const Strings& words, const Launch& launch,
                     const Strings& folders) {
    Strings command = launch.site_environment.container_command;
    if (!launch.node_allocation().gpus.empty()) command.emplace_back("--nv");

    Strings seen = folders;
    for (const Area& area : launch.site_environment.areas) {
        if (area.path != "{home}") seen.push_back(fill_in(area.path, {}, placeholders_of(launch)));
    }
    for (const auto& folder : seen) {
        // The option has no way to quote these.
        if (is_folder(folder) && folder != "/" && folder.find_first_of(",:") == std::string::npos)
            command.insert(command.end(), {"--bind", folder});
    }

    command.push_back(image);
    const bool names_program = !words.empty() && !words.front().empty();
    if (!names_program)
        command.insert(command.end(),
                       {"/bin/sh", "-c", R"sh(exec "$(command -v bash || echo sh)" "$@")sh", "sh"});
    command.insert(command.end(), words.begin() + (names_program || words.empty() ? 0 : 1),
                   words.end());
    return command;
}

}  // namespace berth::steps
