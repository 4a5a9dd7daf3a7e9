#include "steps/server/step_tasks.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <sys/resource.h>
#include "base/format.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "steps/io/terminal_modes.h"
#include "steps/server/task_scripts.h"

namespace berth::steps {
namespace {

constexpr int kNotFound = 127;
constexpr int kNotExecutable = 126;

// A CPU may be a whole core, whose threads the kernel usually numbers a core count apart.
void keep_to(const std::vector<int>& cpus, const NodeAllocation& node_allocation) {
    cpu_set_t set{};
    for (std::size_t at = 0; at < node_allocation.threads.size(); ++at) {
        if (std::ranges::binary_search(cpus, static_cast<int>(at) % node_allocation.cpus))
            CPU_SET(static_cast<std::size_t>(node_allocation.threads[at]), &set);
    }
    sched_setaffinity(0, sizeof set, &set);  // with none in the set, this does nothing
}

void bind_to(const std::vector<int>& threads) {
    cpu_set_t set{};
    for (const int thread : threads) CPU_SET(static_cast<std::size_t>(thread), &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0) fail_errno("bind the task to its CPUs");
}

// Intel MPI gives every rank the variables of mpirun, and no variable turns that off.
void warn_of_copied_gpus(const NodeWork& work, const Environment& own) {
    constexpr const char* kGpus = "CUDA_VISIBLE_DEVICES";
    const std::string copied = variable(work.environment, kGpus);
    if (!contains(join(work.program.arguments, " "), "hydra_bstrap_proxy") ||
        !work.environment.contains(kGpus) || copied == variable(own, kGpus))
        return;
    write_all(
        STDERR_FILENO,
        formatted("berth: warning: the job's GPUs on {0} are '{1}', but Intel MPI gives the "
                  "ranks there '{2}', unless mpirun has: -genvexcl {3}\n",
                  variable(own, "BERTH_NODE"), variable(own, kGpus), printable(copied), kGpus));
}

// As under ssh, a shell does not need its client's folder.
std::string other_folder(const std::string& missing, const Environment& environment) {
    const std::string home = variable(environment, "HOME");
    std::string folder = is_folder(home) ? home : "/";
    write_all(STDERR_FILENO, formatted("berth: {} has no folder {}; starting in {}\n",
                                       variable(environment, "BERTH_NODE"), printable(missing),
                                       printable(folder)));
    return folder;
}

std::string only_gpus(const std::vector<int>& positions, std::string_view visible) {
    const Strings all = items(visible);
    Strings chosen;
    for (const int position : positions)
        chosen.push_back(all.at(static_cast<std::size_t>(position)));
    return join(chosen, ",");
}

}  // namespace

Fd StepTasks::open_terminal(const TerminalSettings& settings, int rank) {
    terminal_ = Fd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    std::string name(64, '\0');
    if (!terminal_ || grantpt(terminal_.get()) != 0 || unlockpt(terminal_.get()) != 0 ||
        ptsname_r(terminal_.get(), name.data(), name.size()) != 0) {
        fail_errno("open a terminal");
    }

    Fd far_side = Fd::open(name.substr(0, name.find('\0')), O_RDWR);
    apply_settings(far_side.get(), settings);
    collector_.add(duplicate(terminal_.get()), rank, Stream::output, {});
    inputs_.emplace(rank, duplicate(terminal_.get()));
    return far_side;
}

Fd StepTasks::open_input(const Task& task) {
    if (!task.takes_input) return Fd::open(task.input.empty() ? "/dev/null" : task.input, O_RDONLY);
    Pipe pipe = make_pipe();
    set_nonblocking(pipe.write);
    inputs_.emplace(task.rank, std::move(pipe.write));
    return std::move(pipe.read);
}

Fd StepTasks::open_output(const Task& task, const std::string& path, Stream stream) {
    const NodeWork& work = start_.work;
    if (!path.empty() && !files_.contains(path)) files_[path] = open_output_file(path, work.append);
    Fd file = path.empty() ? Fd() : duplicate(files_.at(path).get());
    if (file && work.label_width == 0) return file;

    LineCutter cutter = work.whole_lines ? LineCutter("") : LineCutter();
    if (work.label_width > 0)
        cutter = LineCutter(formatted("{:>{}}: ", task.rank, work.label_width));
    Pipe pipe = make_pipe();
    collector_.add(std::move(pipe.read), task.rank, stream, std::move(cutter), std::move(file));
    return std::move(pipe.write);
}

void StepTasks::start_task(const Task& task, const Environment& extra, const Fd& pmi_socket) {
    const bool leads_terminal = start_.terminal && terminal_leader_ == 0;
    const Fd input = leads_terminal ? open_terminal(*start_.terminal, task.rank) : open_input(task);
    const Fd output =
        leads_terminal ? duplicate(input.get()) : open_output(task, task.output, Stream::output);
    const bool joined =
        leads_terminal || (task.error == task.output && (start_.joined || !task.output.empty()));
    const Fd error =
        joined ? duplicate(output.get()) : open_output(task, task.error, Stream::error);

    const pid_t child = fork();
    if (child < 0) fail_errno("start a task");
    if (child > 0) {
        ranks_[child] = task.rank;
        if (leads_terminal) terminal_leader_ = child;
        return;
    }

    // The rest runs in the child.
    prctl(PR_SET_NAME, "task");
    if (!start_.work.remote_shell) prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    if (leads_terminal) ioctl(input.get(), TIOCSCTTY, 0);
    dup2(input.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(error.get(), STDERR_FILENO);
    if (pmi_socket) fcntl(pmi_socket.get(), F_SETFD, 0);
    become_task(task, extra);
}

Environment StepTasks::environment_for(const Task& task, const Environment& extra) const {
    Environment environment = job_environment_.brought_here(start_.work.environment);
    warn_of_copied_gpus(start_.work, environment);

    std::string& gpus = environment["CUDA_VISIBLE_DEVICES"];
    if (!task.all_gpus) gpus = only_gpus(task.gpus, gpus);
    for (const Environment* more : {&task.variables, &extra}) {
        for (const auto& [name, value] : *more) environment[name] = value;
    }
    return environment;
}

void StepTasks::become_task(const Task& task, const Environment& extra) const {
    const NodeWork& work = start_.work;
    const Strings& words = task.arguments.empty() ? work.program.arguments : task.arguments;
    const Launch& launch = job_environment_.launch();
    std::string problem;
    int code = 1;
    try {
        Environment environment = environment_for(task, extra);
        Program program = work.program;
        if (work.remote_shell && !program.make_folder && !is_folder(program.folder))
            program.folder = other_folder(program.folder, environment);
        environment["PWD"] = program.folder;
        if (launch.confinement.cores) keep_to(work.cpus, launch.node_allocation());
        if (!task.threads.empty()) bind_to(task.threads);
        JobEnvironment::settle_in(program);

        if (!work.task_epilog.empty() || work.waits_for_children)
            fork_task_from_monitor(work, environment);
        if (!work.pid_variable.empty()) environment[work.pid_variable] = std::to_string(getpid());
        reset_signals();
        if (!work.task_prolog.empty()) run_task_prolog(work.task_prolog, environment);

        if (work.serves_ssh) job_environment_.stay_outside_container(program, environment);
        int reason = job_environment_.execute(program, words, environment);
        const std::string file = words.empty() ? "the shell" : words.front();
        // The schedulers' launchers also look in the current folder.
        if (reason == ENOENT && !contains(file, "/"))
            reason = execute("./" + file, words, environment);

        problem = formatted("{}{}: {}", work.cannot_run.empty() ? "berth: " : work.cannot_run, file,
                            errno_text(reason));
        code = reason == ENOENT ? kNotFound : kNotExecutable;
        if (!work.cannot_run.empty()) code = reason;
    } catch (const std::exception& exception) {
        problem =
            formatted("berth: error: on {}: {}", launch.node_allocation().node, exception.what());
    }
    write_all(STDERR_FILENO, printable(problem) + "\n");
    _exit(code);
}

void StepTasks::watch(Poller& poller) {
    std::erase_if(inputs_, [](const auto& entry) { return !entry.second.open(); });
    for (auto& [rank, input] : inputs_) input.watch(poller);
}

void StepTasks::feed(const Piece& input, std::optional<int> rank) {
    if (terminal_ && input && input->empty()) return;  // the next client may type again
    for (auto& [reader, sink] : inputs_) {
        if (!rank || rank == reader) sink.write(input);
    }
}

void StepTasks::resize(WindowSize size) const { set_window_size(terminal_.get(), size); }

// Programs redraw only if the size has really changed.
void StepTasks::force_redraw() const {
    constexpr Millis kTimeToNotice{30};
    const WindowSize size = window_size_of(terminal_.get());
    resize({size.rows, size.columns + 1});
    pause_for(kTimeToNotice);
    resize(size);
}

void StepTasks::signal(int number) const {
    if (number == SIGKILL) {
        kill_all();
        return;
    }

    for (const auto& [pid, rank] : ranks_) {
        if (kill(-pid, number) != 0) kill(pid, number);  // it has yet to make its group
    }
}

void StepTasks::kill_all() {
    for (const ProcessInfo& process : freeze_descendants_of(getpid())) kill(process.pid, SIGKILL);
}

void StepTasks::hang_up() {
    inputs_.clear();
    terminal_ = {};
}

void StepTasks::hang_up_idle_shell() const {
    if (!ranks_.contains(terminal_leader_)) return;
    const Strings words = items(
        try_read_file(formatted("/proc/{}/cmdline", terminal_leader_)).value_or(""), {"\0", 1});
    const auto is_flag = [](const std::string& word) { return word.starts_with('-'); };
    if (!words.empty() && words.front().ends_with("sh") &&
        std::all_of(words.begin() + 1, words.end(), is_flag) &&
        tcgetpgrp(terminal_.get()) == terminal_leader_) {
        kill(terminal_leader_, SIGHUP);
    }
}

std::vector<TaskEnded> StepTasks::reap() {
    std::vector<TaskEnded> ended;
    int status = 0;
    pid_t child = 0;
    for (;;) {
        rusage usage{};
        child = wait4(-1, &status, WNOHANG, &usage);
        if (child <= 0) break;
        if (const auto task = ranks_.extract(child))
            ended.push_back({.rank = task.mapped(),
                             .status = ExitStatus::from_wait(status),
                             .cpu_time = cpu_time_of(usage),
                             .peak_kib = usage.ru_maxrss});
    }
    has_children_ = child == 0;
    return ended;
}

}  // namespace berth::steps
