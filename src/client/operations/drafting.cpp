#include "client/operations/drafting.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "config/layout/layout.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace berth::operations {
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

// A job's working copy of its snapshot goes when the job ends. So a job that is submitted from
// there belongs to the project.
void leave_working_copy(Origin& origin) {
    const std::string copy = variable(origin.environment, "BERTH_JOB_SNAPSHOT");
    const std::string project = variable(origin.environment, "BERTH_JOB_PROJECT");
    if (copy.empty() || project.empty()) return;

    if (is_inside(origin.folder, copy)) origin.folder = project + origin.folder.substr(copy.size());
    for (auto& [name, value] : origin.environment) value = replaced(value, copy, project);
}

}  // namespace

Origin current_origin() {
    Origin origin{
        .host = host_name(),
        .folder = current_folder(),
        .home = own_home_folder(),
        .environment = own_environment(),
        .umask = umask(0),
        .now = now(),
        .platform = platform_mark({.architecture = host_architecture(), .glibc = host_glibc()}),
        .command_line = own_command_line(),
        .read_file = read_file};
    umask(origin.umask);  // the mask can be read only by setting it
    origin.open_files = soft_limit(RLIMIT_NOFILE);
    origin.stack_bytes = soft_limit(RLIMIT_STACK);
    origin.limits = {.cpu_seconds = soft_limit(RLIMIT_CPU),
                     .address_space_bytes = soft_limit(RLIMIT_AS),
                     .data_bytes = soft_limit(RLIMIT_DATA),
                     .file_bytes = soft_limit(RLIMIT_FSIZE),
                     .core_bytes = soft_limit(RLIMIT_CORE)};
    leave_working_copy(origin);
    return origin;
}

std::string own_user_name() { return look_up_user(geteuid()).name; }

Script read_script_file(const std::string& path) {
    if (is_folder(path)) refuse_unreadable(path, EISDIR);
    const Fd file = Fd::try_open(path, O_RDONLY);
    if (!file) refuse_unreadable(path, errno);
    return Script::from_bytes(path, read_all(file.get(), path, kLargestFile));
}

Draft draft_for_berth(const Settings& options, const Script& script, const LsfHabits& habits) {
    Origin origin = current_origin();
    origin.lsf = habits;
    return draft_for_berth(options, script, origin);
}

Draft draft_for_berth(const Settings& options, const Script& script, const Origin& origin) {
    const Dialect dialect =
        !options.knows("dialect")
            ? Dialect::berth
            : options.read("dialect", parse_dialect).value_or(detect_dialect(script));
    Draft draft = draft_job(dialect, script, origin);
    native::apply_overrides(options, draft);
    return draft;
}

}  // namespace berth::operations
