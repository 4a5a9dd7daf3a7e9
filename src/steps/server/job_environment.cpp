#include "steps/server/job_environment.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include <algorithm>
#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/containers.h"
#include "dialects/dispatch/dispatch.h"
#include "job_scripts/job_scripts.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"
#include "steps/server/container.h"
#include "steps/server/software.h"

namespace berth::steps {
namespace {

UserInfo own_account() {
    try {
        return look_up_user(geteuid());
    } catch (const Failure& failure) {
        throw NameServiceFailure(failure.error());
    }
}

std::string shell_for(const Program& program) {
    if (!program.shell.empty()) return program.shell;
    const std::string own = own_account().shell;
    return exists(own) && !is_among(base_name(own), {"nologin", "false"}) ? own : "/bin/sh";
}

// After "#!/bin/bash -l" nothing of ours runs between /etc/profile and the script, but exported
// functions survive a new PATH.
void keep_drop_ins_through_login(const Strings& words, const std::string& drop_ins,
                                 Environment& environment) {
    if (words.size() < 2 || !words[0].ends_with("sh") || !words[1].starts_with('-') ||
        !contains(words[1], "l")) {
        return;
    }
    for (const auto& name : list_folder(drop_ins)) {
        if (contains(name, "-")) continue;  // bash refuses to import such a name as sh
        environment["BASH_FUNC_" + name + "%%"] =
            formatted("() {{ {} \"$@\"; }}", shell_quoted(resolve_path(drop_ins, name)));
    }
}

// Lines of sh that give each of the `submitted` variables its value in `environment`. With
// `command`, a variable that the shell keeps to itself, such as UID, does not end the shell.
std::string export_lines(const Environment& submitted, const Environment& environment) {
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
    std::string lines;
    for (const auto& [name, value] : environment) {
        if (!submitted.contains(name) || !std::ranges::all_of(name, is_plain)) continue;
        lines += formatted("command export {}={} 2>/dev/null\n", name, shell_quoted(value));
    }
    return lines;
}

void move_paths(Environment& environment, const std::string& from, const std::string& to) {
    for (auto& [name, value] : environment) {
        if (!from.empty() && (value == from || value.starts_with(from + "/")))
            value.replace(0, from.size(), to);
    }
}

void apply_limits(const ProcessLimits& limits) {
    const auto limit = [](int resource, std::optional<std::int64_t> value) {
        if (value) set_soft_limit(resource, *value);
    };
    limit(RLIMIT_CPU, limits.cpu_seconds);
    limit(RLIMIT_DATA, limits.data_bytes);
    limit(RLIMIT_STACK, limits.stack_bytes);
    limit(RLIMIT_FSIZE, limits.file_bytes);
    limit(RLIMIT_CORE, limits.core_bytes);
    limit(RLIMIT_AS, limits.address_space_bytes);
    if (limits.niceness > 0) setpriority(PRIO_PROCESS, 0, limits.niceness);
}

}  // namespace

JobEnvironment::JobEnvironment(const Launch& launch, const Surroundings& surroundings,
                               const Home& home)
    : launch_(launch),
      surroundings_(surroundings),
      home_(home),
      runtime_(render_runtime(launch, surroundings)),
      variables_(job_variables(runtime_, launch.payload.environment)),
      environment_(with_nodes_software(launch.payload.environment, launch, installation_)) {
    for (const auto& [name, value] : variables_) environment_[name] = value;

    const Program& program = launch.view.spec().program;
    if (program.login || !environment_.contains("USER")) {
        const UserInfo user = own_account();
        environment_.insert({{"HOME", user.home},
                             {"USER", user.name},
                             {"LOGNAME", user.name},
                             {"SHELL", shell_for(program)}});
    }

    environment_ = brought_here(std::move(environment_));
    environment_["PWD"] = runtime_.folder;
    for (const auto& [path, content] : runtime_.files) {
        if (!exists(path)) write_file(path, content);
    }
}

Environment JobEnvironment::brought_here(Environment given) const {
    move_paths(given, variable(given, kJobFolderVariable), surroundings_.job_folder);
    move_paths(given, variable(given, kTmpFolderVariable), surroundings_.tmp_folder);
    for (const auto& [name, value] : runtime_.of_node) given[name] = value;
    // So that srun, sbatch and the rest reach this cluster.
    given["PATH"] = installation_.path_with_drop_ins(given["PATH"], home_);
    given["BERTH_HOME"] = home_.root();
    given["LSF_ENVDIR"] = home_.lsf_folder();
    return given;
}

void JobEnvironment::settle_in(const Program& program) {
    umask(program.umask);
    if (program.open_files != 0) set_soft_limit(RLIMIT_NOFILE, program.open_files);
    if (program.stack_bytes != 0) set_soft_limit(RLIMIT_STACK, program.stack_bytes);
    if (program.make_folder) make_folders(program.folder, 0777);
    if (chdir(program.folder.c_str()) != 0) fail_errno("start in the folder", program.folder);
}

Strings JobEnvironment::entry_for(const Environment& environment) const {
    return container_entry(launch_, {surroundings_.job_folder, surroundings_.tmp_folder,
                                     variable(environment, "PWD")});
}

void JobEnvironment::stay_outside_container(Program& program, Environment& environment) const {
    if (program.container.empty()) return;
    environment[kContainerCommandVariable] = shell_command(entry_for(environment));
    environment[kContainerFileVariable] = container_file(program, launch_, environment);
    program.container.clear();
}

int JobEnvironment::execute(const Program& program, Strings words, Environment environment,
                            const Strings& launcher) const {
    if (!program.container.empty()) {
        Strings command = entry_for(environment);
        command.push_back(container_file(program, launch_, environment));
        std::ranges::copy(program_in_image(words), std::back_inserter(command));
        words = std::move(command);
    }
    if (words.empty()) {
        const std::string chosen = variable(environment, "SHELL");
        words = {program.shell.empty() && exists(chosen) ? chosen : shell_for(program)};
    }
    if (words.front().empty() && program.login) words.front() = shell_for(program);

    words = with_module_command(std::move(words), surroundings_.job_folder + "/script", environment,
                                installation_);
    keep_drop_ins_through_login(words, installation_.drop_ins(), environment);

    words.insert(words.begin(), launcher.begin(), launcher.end());
    std::string file = words.front();
    if (program.login) {
        file = shell_for(program);
        words = {"-" + base_name(file), "-c", "exec " + command_after_login(words, environment)};
    }

    setenv("PATH", variable(environment, "PATH").c_str(), 1);  // the one that is searched
    apply_limits(launch_.view.spec().limits.each_process);
    errno = berth::execute(file, words, environment);
    if (!program.container.empty()) fail_errno("start the container with", file);
    return errno;
}

Strings JobEnvironment::script_launcher() const {
    const JobSpec& spec = launch_.view.spec();
    Strings words;
    if (spec.snapshot) {
        words = snapshot_start_words(*spec.snapshot);
        words.push_back(launch_.view.job.ref().text());
    }
    if (spec.health_check)
        std::ranges::copy(health_check_words(*spec.health_check), std::back_inserter(words));
    return words;
}

// Start-up files may reset PATH, pick GPUs or change folder. This undoes that, in a file, since the
// login shell may be csh or fish. It is bash where possible: dash drops exported functions such as
// `module`.
std::string JobEnvironment::command_after_login(const Strings& words,
                                                const Environment& environment) const {
    const std::string path = formatted("{}/start.{}", surroundings_.job_folder, getpid());
    const auto put_first = [](const char* name, const Strings& folders) {
        return folders.empty() ? ""
                               : formatted("export {0}={1}\"${{{0}:+:${0}}}\"\n", name,
                                           shell_quoted(join(folders, ":")));
    };
    write_file(
        path,
        (launch_.view.spec().program.outranks_login
             ? export_lines(launch_.payload.environment, environment)
             : "") +
            put_first("PATH", node_path(launch_, installation_)) +
            put_first("PATH", {installation_.drop_ins(), home_.commands_folder()}) +
            put_first("MODULEPATH", node_module_path(launch_)) +
            module_command_after_login(launch_, installation_) +
            formatted(
                "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={}\ncd {} && exec {}\n",
                shell_quoted(variable(environment, "CUDA_VISIBLE_DEVICES")),
                shell_quoted(variable(environment, "PWD")), shell_command(words)));
    return shell_command({exists("/bin/bash") ? "/bin/bash" : "/bin/sh", path});
}

}  // namespace berth::steps
