#include "controller/server/user_helpers.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/format.h"
#include "base/paths.h"
#include "config/layout/layout.h"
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
constexpr std::size_t kLargestPiece = std::size_t{256} << 10U;

LogPiece read_piece(const LogFile& log, std::int64_t offset) {
    // Without blocking, since the path may have become a pipe.
    const Fd file = Fd::try_open(log.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && errno == EACCES)
        fail(Code::denied, "you may not read " + in_quotes(log.path), "ask the job's owner");
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};

    LogPiece piece{.size = std::max<std::int64_t>(status.st_size - log.offset, 0)};
    piece.offset =
        std::clamp<std::int64_t>(offset < 0 ? piece.size + offset : offset, 0, piece.size);
    piece.bytes.resize(
        std::min(kLargestPiece, static_cast<std::size_t>(piece.size - piece.offset)));
    const ssize_t length =
        pread(file.get(), piece.bytes.data(), piece.bytes.size(), log.offset + piece.offset);
    if (length < 0) fail_errno("read", log.path);
    piece.bytes.resize(static_cast<std::size_t>(length));
    return piece;
}

Done check_script(const CheckRequest& request, const Home& home) {
    const UserInfo me = look_up_user(geteuid());
    const std::string folder =
        resolve_path(me.home, request.folder.starts_with('~') ? trim(request.folder.substr(1), "/")
                                                              : request.folder);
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

}  // namespace

void run_user_helper(const Home& home) {
    alarm(kReadTimeout);
    // Or the user could write to the controller's log.
    dup2(Fd::open("/dev/null", O_WRONLY).get(), STDERR_FILENO);
    Channel channel(duplicate(STDIN_FILENO));
    const auto message = channel.receive(Seconds{kReadTimeout});
    if (!message) return;
    try {
        const auto task = decode<UserHelperTask>(*message);
        become(task.user);
        if (task.prepare) become_job_preparer(*task.prepare, home);
        channel.send(encode(task.check ? Reply(check_script(*task.check, home))
                                       : read_piece(task.log, task.offset)));
    } catch (const Failure& failure) {
        channel.send(encode(Reply(failure.error())));
    }
}

}  // namespace berth::controller
