#include "node/supervisor/hooks.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/format.h"
#include "base/host_list.h"
#include "base/utf8.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::node {
namespace {

constexpr std::size_t kKeptOutput = 300;
constexpr int kHookPollMillis = 5;

[[noreturn]] void become_hook(const std::string& program, const Environment& variables,
                              int output) {
    setsid();
    reset_signals();
    dup2(Fd::try_open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    write_all(STDERR_FILENO, errno_text(execute(program, {program}, variables)));
    _exit(127);
}

// Reads what is waiting, keeping only the end. Returns whether there was any.
bool read_output(Fd& source, std::string& kept, int timeout) {
    pollfd readable{source.get(), POLLIN};
    if (poll(&readable, 1, timeout) <= 0) return false;
    const std::string bytes = read_some(source.get());
    if (bytes.empty()) source = {};
    kept = std::string(last_characters(kept + bytes, kKeptOutput));
    return !bytes.empty();
}

}  // namespace

std::string why_hook_is_unsafe(const std::string& program) {
    struct stat status{};
    if (stat(program.c_str(), &status) != 0) return "cannot be found";
    const bool ours = status.st_uid == 0 || status.st_uid == geteuid();
    return ours && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 ? ""
                                                               : "can be changed by other users";
}

std::string run_hook(std::string_view kind, const std::string& program, Environment variables,
                     Seconds timeout) {
    if (program.empty()) return {};
    const std::string subject = formatted("the {} {}", kind, program);
    if (const std::string reason = why_hook_is_unsafe(program); !reason.empty())
        return subject + " " + reason;
    variables["PATH"] = kHookPath;

    Pipe pipe = make_pipe();
    const pid_t child = fork();
    if (child < 0) fail_errno("start " + subject);
    if (child == 0) become_hook(program, variables, pipe.write.get());
    pipe.write = {};

    std::string output;
    int status = 0;
    for (const Deadline deadline(timeout); waitpid(child, &status, WNOHANG) == 0;) {
        if (deadline.passed()) {
            kill(-child, SIGKILL);
            return formatted("{} did not end within {}", subject, format_duration(timeout));
        }
        read_output(pipe.read, output, kHookPollMillis);
    }

    if (status == 0) return {};
    read_output(pipe.read, output, 0);
    const Strings lines = items(output, "\n");
    return formatted("{} failed with code {}{}", subject,
                     ExitStatus::from_wait(status).shell_code(),
                     lines.empty() ? "" : ": " + lines.back());
}

Environment hook_variables(const Launch& launch) {
    const Job& job = launch.view.job;
    const User& owner = launch.view.submission->owner;
    Strings gpus;
    for (const Gpu& gpu : launch.node_allocation().gpus) gpus.push_back(gpu.uuid);
    return {{"BERTH_JOB_ID", job.ref().text()},
            {"BERTH_JOB_USER", owner.name},
            {"BERTH_JOB_UID", std::to_string(owner.uid)},
            {"BERTH_JOB_QUEUE", launch.view.spec().queue},
            {"BERTH_JOB_NODES", compress_hosts(nodes_of(job.attempt.allocation))},
            {"BERTH_JOB_GPUS", join(gpus, ",")},
            {"BERTH_NODE", launch.node_allocation().node}};
}

}  // namespace berth::node
