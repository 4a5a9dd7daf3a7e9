#include "controller/server/user_helpers.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/format.h"
#include "base/paths.h"
#include "config/layout/layout.h"
#include "controller/server/log_reader.h"
#include "os/account.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/user_helper.h"
#include "protocol/wire/socket.h"

namespace berth::controller {
namespace {

constexpr unsigned kReadTimeout = 10;  // seconds
// The daemon closes the socket long before.
constexpr Seconds kLongestIdleTime{600};

Done check_script(const CheckRequest& request, const Home& home) {
    const UserInfo me = look_up_user(geteuid());
    const std::string folder = resolve_in_home(me.home, request.folder);
    if (chdir(folder.c_str()) != 0 && (!request.folder.empty() || chdir("/") != 0))
        fail(Code::bad_value,
             formatted("cannot start in {}: {}", in_quotes(folder), errno_text(errno)),
             "name a folder of yours, or none");

    const Fd script(memfd_create("script", 0));
    if (!write_all(script.get(), request.script) || lseek(script.get(), 0, SEEK_SET) != 0)
        fail_errno("keep the script");

    Pipe findings = make_pipe();
    const pid_t child = fork_to_run("berth", {script.get(), findings.write.get()}, [&] {
        alarm(kReadTimeout);
        dup2(script.get(), STDIN_FILENO);
        dup2(findings.write.get(), STDOUT_FILENO);
        return execute(
            Installation().program(), {"berth", "check", "--json", "-"},
            {{"HOME", me.home}, {"PATH", std::string(kUsualPath)}, {"BERTH_HOME", home.root()}});
    });
    findings.write = {};

    Done done{read_all(findings.read.get(), "the findings", kLargestFile)};
    wait_for(child);
    if (done.text.empty())
        fail(Code::system, "berth check gave no answer", "run it in a terminal, to see why");
    return done;
}

// berth-web knows the API's JSON. It takes this process over, and answers on the same socket.
// Nothing that the caller has sent goes into its environment.
[[noreturn]] void become_job_preparer(const PrepareRequest& request, const Home& home) {
    constexpr unsigned kPrepareTimeout = 25;  // seconds: longer than the script's checks may take
    const UserInfo me = look_up_user(geteuid());
    const Fd job(memfd_create("job", 0));
    if (!write_all(job.get(), request.job) || lseek(job.get(), 0, SEEK_SET) != 0)
        fail_errno("keep the job");

    dup2(STDIN_FILENO, STDOUT_FILENO);
    dup2(job.get(), STDIN_FILENO);
    alarm(kPrepareTimeout);
    const std::string program = Installation().web_server();
    errno = execute(program, {program, "prepare-job"},
                    {{"HOME", me.home},
                     {"USER", me.name},
                     {"LOGNAME", me.name},
                     {"SHELL", me.shell},
                     {"PATH", std::string(kUsualPath)},
                     {"BERTH_HOME", home.root()}});
    fail_errno("run", program);
}

// Adds the job to the snapshot's list of jobs, which client/operations/snapshots.h describes.
Done keep_snapshot(const SnapshotToKeep& snapshot) {
    // The user's snapshots may be on a disk that this host does not have.
    if (!is_folder(parent_of(snapshot.store))) return {};
    if (!is_folder(snapshot.store)) {
        fail(Code::cannot_run,
             formatted("the job's snapshot {} has been removed", in_quotes(snapshot.store)),
             "to run your files as they are now, use: berth rerun JOB --snapshot");
    }

    // A snapshot with no list stays for a year.
    const std::string path = snapshot.store + "/jobs";
    const Strings lines = is_regular_file(path) ? items(read_file(path), "\n") : Strings{};
    if (lines.empty()) return {};

    // The first line is that of the job that took the snapshot, on this same cluster.
    const std::string line =
        formatted("{} {}", cut(lines.front(), ' ').before, snapshot.job.text());
    if (is_among(line, lines)) return {};
    const Fd list = Fd::open(path, O_WRONLY | O_APPEND);
    if (!write_all(list.get(), line + "\n")) fail_errno("write", path);
    return {};
}

Reply carry_out(const UserHelperTask& task, const Home& home) {
    try {
        // For a later task this does nothing, or else fails: the helper has no rights left.
        become(task.user);
        if (task.prepare) become_job_preparer(*task.prepare, home);
        if (task.check) return check_script(*task.check, home);
        if (task.snapshot) return keep_snapshot(*task.snapshot);
        return read_log_file(task.log, task.offset, task.options);
    } catch (const Failure& failure) {
        return failure.error();
    }
}

}  // namespace

void run_user_helper(const Home& home) {
    // Or the user could write to the controller's log.
    dup2(Fd::open("/dev/null", O_WRONLY).get(), STDERR_FILENO);
    Channel channel(duplicate(STDIN_FILENO));

    while (const auto message = channel.receive(kLongestIdleTime)) {
        alarm(kReadTimeout);
        const auto task = decode<UserHelperTask>(*message);
        const Reply reply = carry_out(task, home);
        alarm(0);

        channel.send(encode(reply));
        if (!task.stays) return;
    }
}

}  // namespace berth::controller
