#include "supervisor/start.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/format.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "base/system.h"
#include "supervisor/relay.h"
#include "supervisor/spool.h"
#include "wire/codec.h"

namespace berth {
namespace {

constexpr int kCannotStart = 127;
constexpr std::size_t kLongestDetail = 1000;

std::string file_for(const Destination& destination) {
    const bool in_folder = !destination.name.empty() &&
                           (destination.path.ends_with('/') || is_folder(destination.path));
    return in_folder ? resolve_path(destination.path, destination.name) : destination.path;
}

// Always in append mode, so that writers who share the file do not overwrite each other.
LogFile open_log(const std::string& path, bool keep_content, unsigned mode, int stream) {
    // A folder named "~" is never meant, and invites "rm -r ~".
    if (!contains(path, "/~/")) make_folders(parent_of(path), 0777);
    const Fd file =
        Fd::open(path, O_WRONLY | O_CREAT | O_APPEND | (keep_content ? 0 : O_TRUNC), mode);
    dup2(file.get(), stream);
    return {path, std::max<std::int64_t>(lseek(stream, 0, SEEK_END), 0)};
}

Logs open_logs(const Runtime& runtime, const Streams& streams, bool runs_again, unsigned mode) {
    const std::string output = file_for(runtime.output);
    const std::string error = file_for(runtime.error);
    Logs logs{.output = open_log(output, streams.append_output || runs_again, mode, STDOUT_FILENO)};
    if (error.empty() || error == output) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
    } else {
        logs.error = open_log(error, streams.append_error || runs_again, mode, STDERR_FILENO);
    }
    return logs;
}

void set_limits(const Program& program) {
    umask(program.umask);
    if (program.open_files != 0) set_soft_limit(RLIMIT_NOFILE, program.open_files);
    if (program.stack_bytes != 0) set_soft_limit(RLIMIT_STACK, program.stack_bytes);
}

class Starter {
public:
    Starter(const Launch& launch, const Surroundings& surroundings, const Home& home)
        : program_(launch.view.spec().program),
          surroundings_(surroundings),
          runtime_(render_runtime(launch, surroundings)),
          environment_(launch.payload.environment) {
        for (const auto& [name, value] : runtime_.variables) environment_[name] = value;
        if (program_.login || !environment_.contains("USER"))
            add_login_variables(launch.view.submission->owner);
        // So that srun, sbatch and the rest reach this cluster.
        environment_["PATH"] = installation_.path_with_drop_ins(environment_["PATH"]);
        environment_["BERTH_HOME"] = home.root();
        environment_[std::string(kJobFolderVariable)] = surroundings.job_folder;
        environment_["PWD"] = runtime_.folder;
    }

    const Runtime& runtime() const { return runtime_; }

    void prepare() const {
        for (const auto& [path, content] : runtime_.files) write_file(path, content);
        if (!surroundings_.output_folder.empty()) make_folders(surroundings_.output_folder);
        set_limits(program_);
        if (program_.make_folder) make_folders(runtime_.folder, 0777);
        if (chdir(runtime_.folder.c_str()) != 0) fail_errno("start in the folder", runtime_.folder);
    }

    [[noreturn]] void run() {
        dup2(Fd::open(runtime_.input, O_RDONLY).get(), STDIN_FILENO);
        Strings words = program_.interpreter.empty() ? Strings{shell_} : program_.interpreter;
        keep_drop_ins_through_login(words);
        words.push_back(surroundings_.job_folder + "/script");
        words.insert(words.end(), program_.arguments.begin(), program_.arguments.end());
        std::string program = words.front();
        if (program_.login) {
            program = shell_;
            words = {"-" + base_name(shell_), "-c", "exec " + command_after_login(words)};
        }
        errno = execute(program, words, environment_);
        fail_errno("run the interpreter", program);
    }

private:
    void add_login_variables(const User& owner) {
        const UserInfo user = look_up_user(owner.uid);
        const bool usable =
            exists(user.shell) && !is_among(base_name(user.shell), {"nologin", "false"});
        shell_ = program_.shell;
        if (shell_.empty()) shell_ = usable ? user.shell : "/bin/sh";
        environment_.insert(
            {{"HOME", user.home}, {"USER", user.name}, {"LOGNAME", user.name}, {"SHELL", shell_}});
    }

    // Start-up files may reset PATH, pick GPUs or change folder. This undoes that, in a file, since
    // the login shell may be csh or fish. It is bash where possible: dash drops exported functions
    // such as `module`.
    std::string command_after_login(const Strings& words) const {
        const std::string path = surroundings_.job_folder + "/start";
        write_file(
            path,
            formatted(
                "export PATH={}:\"$PATH\" CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={}\n"
                "cd {} && exec {}\n",
                shell_quoted(drop_ins_),
                shell_quoted(variable(environment_, "CUDA_VISIBLE_DEVICES")),
                shell_quoted(runtime_.folder), shell_command(words)));
        return shell_command({exists("/bin/bash") ? "/bin/bash" : "/bin/sh", path});
    }

    // After "#!/bin/bash -l" nothing of ours runs between /etc/profile and the script, but
    // exported functions survive a new PATH.
    void keep_drop_ins_through_login(const Strings& interpreter) {
        const std::string& flags = interpreter.back();
        if (interpreter.size() < 2 || !contains(flags, "-") || !contains(flags, "l")) return;
        for (const auto& name : list_folder(drop_ins_)) {
            environment_["BASH_FUNC_" + name + "%%"] =
                formatted("() {{ {} \"$@\"; }}", shell_quoted(resolve_path(drop_ins_, name)));
        }
    }

    const Program& program_;
    const Surroundings& surroundings_;
    Runtime runtime_;
    Environment environment_;
    Installation installation_;
    std::string drop_ins_ = installation_.drop_ins();
    std::string shell_ = "/bin/sh";
};

}  // namespace

void become_script(const Launch& launch, const Surroundings& surroundings, const Home& home,
                   const Fence& fence, Channel supervisor) {
    Report report{.attempt = attempt_of(launch.view.job)};
    try {
        setsid();
        mark_own_process(surroundings.tmp_folder);
        reset_signals();
        fence.admit(0);
        const User& owner = launch.view.submission->owner;
        // Where berth serves several users, a job's output is not for the others.
        const unsigned log_mode = owner.uid == geteuid() ? 0666 : 0600;
        become(owner);
        Starter starter(launch, surroundings, home);
        starter.prepare();
        report.logs = open_logs(starter.runtime(), launch.view.spec().streams,
                                launch.view.job.restarts > 0, log_mode);
        if (launch.view.spec().streams.kept_by_berth)
            relay_streams(!report.logs->error.path.empty());
        supervisor.send(encode(report));
        starter.run();
    } catch (const std::exception& problem) {
        const std::string detail(first_characters(problem.what(), kLongestDetail));
        write_all(STDERR_FILENO, formatted("berth: error: job {}: {}\n",
                                           launch.view.job.ref().text(), printable(detail)));
        report.outcome = {.cause = Cause::launch_failed, .detail = detail};
        supervisor.send(encode(report));
    }
    _exit(kCannotStart);
}

}  // namespace berth
