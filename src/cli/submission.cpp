#include "cli/submission.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/fd.h"
#include "base/files.h"
#include "base/format.h"
#include "base/process.h"
#include "base/suggest.h"
#include "base/system.h"
#include "cli/console.h"

namespace berth {
namespace {

[[noreturn]] void refuse_unreadable(const std::string& path, int reason) {
    const std::string meant =
        reason == ENOENT ? nearest(base_name(path), list_folder(parent_of(path))) : "";
    const std::string folder = path.substr(0, path.size() - base_name(path).size());
    fail(
        {.code = Code::unreadable_script,
         .message = formatted("cannot read the script {}: {}", in_quotes(path), errno_text(reason)),
         .fix = meant.empty() ? "check the path; to run a command, use: berth run -- COMMAND"
                              : formatted("did you mean '{}{}'?", folder, meant),
         .subject = path});
}

}  // namespace

Origin current_origin() {
    Origin origin{.host = host_name(),
                  .folder = current_folder(),
                  .home = own_variable("HOME"),
                  .environment = own_environment(),
                  .umask = umask(0),
                  .now = now()};
    umask(origin.umask);
    if (!origin.home.starts_with('/')) origin.home = look_up_user(getuid()).home;
    origin.open_files = soft_limit(RLIMIT_NOFILE);
    origin.stack_bytes = soft_limit(RLIMIT_STACK);
    return origin;
}

std::string own_user_name() { return look_up_user(geteuid()).name; }

Script read_script(const std::string& path) {
    if (path.empty() || path == "-") {
        if (isatty(STDIN_FILENO) == 1)
            remark("reading the script from standard input; end it with Ctrl-D");
        return Script::from_bytes({}, read_all(STDIN_FILENO, "stdin", kLargestFile));
    }
    if (is_folder(path)) refuse_unreadable(path, EISDIR);
    const Fd file = Fd::try_open(path, O_RDONLY);
    if (!file) refuse_unreadable(path, errno);
    return Script::from_bytes(path, read_all(file.get(), path, kLargestFile));
}

Receipt submit_draft(Cluster& cluster, const Draft& draft, const Script& script) {
    try {
        Receipt receipt = cluster.submit(draft.spec, draft.payload, draft.findings);
        remark_on(receipt.findings, script.label());
        return receipt;
    } catch (const Failure& failure) {
        draft.point_at_cause(failure.error(), script);
        throw;
    }
}

}  // namespace berth
