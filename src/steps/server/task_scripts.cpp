#include "steps/server/task_scripts.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <fcntl.h>
#include <sys/mman.h>
#include "base/error.h"
#include "base/format.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::steps {
namespace {

constexpr Seconds kTaskEpilogTimeout{5};
constexpr Millis kTaskEpilogPoll{5};

int become_task_script(const std::string& program, Environment environment, const char* context) {
    constexpr int kCannotRun = 127;
    reset_signals();
    dup2(Fd::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    environment["SLURM_SCRIPT_CONTEXT"] = context;
    setenv("PATH", variable(environment, "PATH").c_str(), 1);  // the one that is searched

    const int reason = execute(program, {program}, environment);
    write_all(STDERR_FILENO, formatted("berth: error: cannot run {}: {}\n", in_quotes(program),
                                       errno_text(reason)));
    return kCannotRun;
}

void obey_prolog_line(std::string_view line, Environment& environment) {
    const Cut words = cut(line, ' ');
    const std::string_view rest =
        words.after.substr(std::min(words.after.find_first_not_of(" \t"), words.after.size()));
    const Cut assignment = cut(rest, '=');
    const std::string name(trim(assignment.before));

    if (words.before == "print") write_all(STDOUT_FILENO, formatted("{}\n", rest));
    if (words.before == "unset") environment.erase(name);
    if (words.before == "export" && assignment.found && !name.empty())
        environment[name] = assignment.after;
}

ExitStatus await_task(pid_t task, const NodeWork& work) {
    ExitStatus ending;
    int status = 0;
    for (pid_t child = wait(&status); child > 0; child = wait(&status)) {
        if (child != task) continue;
        ending = ExitStatus::from_wait(status);
        if (work.failure_ends_wait && ending.shell_code() != 0) break;
    }
    return ending;
}

void run_task_epilog(const std::string& program, const Environment& environment) {
    const pid_t epilog = fork_to_run("task-epilog", {}, [&] {
        setpgid(0, 0);
        return become_task_script(program, environment, "epilog_task");
    });

    for (const Deadline deadline(kTaskEpilogTimeout); !deadline.passed();
         pause_for(kTaskEpilogPoll)) {
        const pid_t ended = waitpid(epilog, nullptr, WNOHANG);
        if (ended != 0) return;
    }
    kill(-epilog, SIGKILL);
    write_all(STDERR_FILENO, formatted("berth: error: the task epilog {} was killed after {}\n",
                                       in_quotes(program), format_duration(kTaskEpilogTimeout)));
}

[[noreturn]] void end_like(ExitStatus status) {
    if (status.signal != 0) {
        set_soft_limit(RLIMIT_CORE, 0);
        // Ignoring a signal discards it, and the monitor has had all that the task was sent.
        for (int number = 1; number < NSIG; ++number) ignore_signal(number);
        reset_signals();
        kill(getpid(), status.signal);
    }
    _exit(status.shell_code());
}

}  // namespace

void run_task_prolog(const std::string& program, Environment& environment) {
    // A file, since a daemon that the prolog leaves behind would keep a pipe open.
    const Fd printed(memfd_create("task-prolog", MFD_CLOEXEC));
    if (!printed) fail_errno("run the task prolog", program);
    const pid_t prolog = fork_to_run("task-prolog", {printed.get()}, [&] {
        dup2(printed.get(), STDOUT_FILENO);
        return become_task_script(program, environment, "prolog_task");
    });
    const int code = wait_for(prolog).shell_code();

    lseek(printed.get(), 0, SEEK_SET);
    const std::string text = read_all(printed.get(), "the task prolog's output", kLargestFile);
    for (const auto line : split(text, "\n")) obey_prolog_line(line, environment);
    if (code != 0)
        fail(Code::system,
             formatted("the task prolog {} failed with exit code {}", in_quotes(program), code));
}

// The monitor keeps every signal blocked, as the shepherd has them.
void fork_task_from_monitor(const NodeWork& work, const Environment& environment) {
    if (work.waits_for_children) prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t task = fork();
    if (task < 0) fail_errno("start a task");
    if (task == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return;
    }

    close_descriptors_from(STDERR_FILENO + 1);
    const ExitStatus status = await_task(task, work);
    if (!work.task_epilog.empty()) {
        Environment of_task = environment;
        if (!work.pid_variable.empty()) of_task[work.pid_variable] = std::to_string(task);
        run_task_epilog(work.task_epilog, of_task);
    }
    end_like(status);
}

}  // namespace berth::steps
