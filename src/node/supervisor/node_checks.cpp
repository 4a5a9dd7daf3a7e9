#include "node/supervisor/node_checks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/format.h"
#include "config/layout/layout.h"
#include "node/cgroups/hierarchy.h"
#include "node/cgroups/job_cgroup.h"
#include "node/supervisor/folders.h"
#include "node/supervisor/process_limit.h"
#include "node/supervisor/spool.h"
#include "os/account.h"
#include "os/files.h"
#include "os/mounts.h"
#include "os/process.h"
#include "os/system.h"

namespace berth::node {
namespace {

// Run with no launch, the supervisor complains and exits with 1.
void check_supervisor_program() {
    const std::string program = Installation().supervisor();
    const Fd nothing = Fd::open("/dev/null", O_WRONLY);
    const pid_t child = spawn({program}, {.descriptors = {{STDERR_FILENO, nothing.get()}}});
    const int code = wait_for(child).shell_code();
    if (code != 1) fail(Code::system, formatted("'{}' fails with code {}", program, code));
}

// Each process waits for the pipe to close, so that all are alive at once.
void check_processes() {
    // The check's own two processes will have gone by the next launch.
    const int wanted = kProcessesPerJob - 2;
    const std::string shortage = why_no_room_for_processes(geteuid(), wanted);
    if (!shortage.empty()) fail(Code::system, shortage);

    Pipe gate = make_pipe();
    std::vector<pid_t> children;
    children.reserve(wanted);
    for (int count = 0; count < wanted; ++count) {
        children.push_back(fork_to_run("berth-helper", {gate.read.get()}, [&] {
            read_some(gate.read.get());
            return 0;
        }));
    }
    gate.write = {};
    for (const pid_t child : children) wait_for(child);
}

void check_descriptors() {
    constexpr std::size_t kPipesOfSupervisor = 8;
    std::vector<Pipe> pipes(kPipesOfSupervisor);
    std::ranges::generate(pipes, make_pipe);
}

void check_room_in(const std::string& folder, std::size_t bytes) {
    const std::string path = formatted("{}/check.{}", folder, getpid());
    const Fd file = Fd::try_open(path, O_WRONLY | O_CREAT);
    if (!file) fail_errno("write in", folder);
    unlink(path.c_str());
    if (!write_all(file.get(), std::string(bytes, '\0')) || fdatasync(file.get()) != 0)
        fail_errno("write in", folder);
}

void check_cgroups(const Confinement& confinement) {
    leave_daemons_cgroup();
    JobCgroup trial;
    try {
        trial.create("berth-trial-" + random_token(), {.memory = 64}, confinement);
    } catch (const Failure&) {
        trial.remove();
        throw;
    }
    trial.remove();
}

void check_launch(const NodeCheck& check, const CheckContext& context, const BeginStep& begin) {
    const Millis timeout = context.rules.contact_timeout;
    begin(in_quotes(Installation().supervisor()), timeout);
    check_descriptors();
    check_processes();
    check_supervisor_program();

    begin(in_quotes(context.spool), timeout);
    check_room_in(context.spool, kClaimSize + static_cast<std::size_t>(check.script_bytes));

    begin(in_quotes(context.rules.tmp_folder), timeout);
    rmdir(make_tmp_folder(context.rules.tmp_folder, 0, check.user).c_str());

    begin("the cgroup file system", timeout);
    check_cgroups(context.confinement);

    begin(kNameServiceStep, kNameServiceTimeout);
    look_up_user(check.user.uid);
    become(check.user);
}

// Fails with Code::try_again if the user has no account here, and with Code::denied if the uid
// differs.
void check_account(const User& user) {
    const bool is_named_by_number = user.name == std::to_string(user.uid);
    if (!is_named_by_number && !find_user(user.name))
        fail(Code::try_again,
             formatted("the user {} has no account on {}", in_quotes(user.name), host_name()),
             "ask the administrator to check LDAP, sssd or nslcd there");
    require_same_user(user, "the controller");
}

// The helper becomes the user, since a file server may refuse root.
void check_home(const User& user, Millis timeout, const BeginStep& begin) {
    begin(kNameServiceStep, kNameServiceTimeout);
    const std::string home = look_up_user(user.uid).home;
    become(user);

    begin(formatted("the home of {}", user.name), timeout);
    struct stat status{};
    if (stat(home.c_str(), &status) == 0) return;
    fail(Code::denied, formatted("the home of {}, {}, cannot be reached: {}", user.name,
                                 in_quotes(home), errno_text(errno)));
}

// stat() may be answered from a cache, but statvfs() goes to the server. Either makes an
// automounter mount the file system.
void check_file_system(const std::string& path, Millis timeout, const BeginStep& begin) {
    begin(formatted("the file system at {}", in_quotes(path)), timeout);
    struct stat status{};
    struct statvfs disk{};
    const bool answers = stat(path.c_str(), &status) == 0 && statvfs(path.c_str(), &disk) == 0;
    if (!answers && errno != EACCES && errno != ENOENT) fail_errno("use the file system at", path);
}

void check_mount(const std::string& path, Millis timeout, const BeginStep& begin) {
    check_file_system(path, timeout, begin);
    const std::string real = real_path(path);
    const std::string& point = real.empty() ? path : real;
    if (mount_holding(point).path != point)
        fail(Code::denied, formatted("nothing is mounted at {}", in_quotes(path)));
}

}  // namespace

HelperResult run_check(const NodeCheck& check, const CheckContext& context) {
    const Millis timeout = context.rules.contact_timeout;
    const auto work = [&](const BeginStep& begin) {
        switch (check.kind) {
        case NodeCheck::Kind::launch: check_launch(check, context, begin); break;
        case NodeCheck::Kind::home: check_home(check.user, timeout, begin); break;
        case NodeCheck::Kind::mount: check_mount(check.path, timeout, begin); break;
        case NodeCheck::Kind::file_system: check_file_system(check.path, timeout, begin); break;
        case NodeCheck::Kind::account:
            begin(kNameServiceStep, kNameServiceTimeout);
            check_account(check.user);
            break;
        }
        return std::string();
    };
    return run_in_helper(work, context.kept_descriptor);
}

std::string home_of(const User& user) {
    const auto look_up = [&](const BeginStep& begin) {
        begin(kNameServiceStep, kNameServiceTimeout);
        return look_up_user(user.uid).home;
    };
    return run_in_helper(look_up).get();
}

LaunchFault own_fault(const Launch& launch, std::string problem) {
    return {.check = {.kind = NodeCheck::Kind::launch,
                      .user = launch.view.submission->owner,
                      .script_bytes = std::ssize(launch.payload.script)},
            .problem = std::move(problem)};
}

}  // namespace berth::node
