#include "node/supervisor/start.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/utf8.h"
#include "node/supervisor/areas.h"
#include "node/supervisor/relay.h"
#include "os/account.h"
#include "os/files.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/frame.h"
#include "steps/server/job_environment.h"
#include "steps/server/step_server.h"

namespace berth::node {
namespace {

constexpr int kCannotStart = 127;
constexpr std::size_t kLongestDetail = 1000;

std::string file_for(const Destination& destination) {
    const bool in_folder = !destination.name.empty() &&
                           (destination.path.ends_with('/') || is_folder(destination.path));
    return in_folder ? resolve_path(destination.path, destination.name) : destination.path;
}

LogFile open_log(const std::string& path, bool keep_content, unsigned mode, int stream) {
    dup2(open_output_file(path, keep_content, mode).get(), stream);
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

steps::JobEnvironment enter(const StartContext& context) {
    setsid();
    mark_own_process(context.surroundings.tmp_folder);
    context.cgroup.admit(0);
    grant_areas(context.launch);
    become(context.launch.view.submission->owner);
    settle_in_areas(context.launch);
    return {context.launch, context.surroundings, context.home};
}

[[noreturn]] void give_up(const Launch& launch, const std::exception& problem,
                          const Fd& supervisor) {
    const std::string detail(first_characters(problem.what(), kLongestDetail));
    write_all(STDERR_FILENO, formatted("berth: error: job {}: {}\n", launch.view.job.ref().text(),
                                       printable(detail)));
    const Report report{.outcome = Outcome{.cause = Cause::launch_failed, .detail = detail}};
    write_all(supervisor.get(), framed(encode(report)));
    _exit(kCannotStart);
}

}  // namespace

void become_script(const StartContext& context, Fd supervisor) {
    const JobView& view = context.launch.view;
    const Streams& streams = view.spec().streams;
    try {
        reset_signals();
        // Where berth serves several users, a job's output is not for the others.
        const unsigned log_mode = view.submission->owner.uid == geteuid() ? 0666 : 0600;
        const steps::JobEnvironment job_environment = enter(context);
        const Runtime& runtime = job_environment.runtime();
        Program program = view.spec().program;
        program.folder = runtime.folder;
        if (streams.kept_by_berth) make_folders(context.surroundings.output_folder);
        steps::JobEnvironment::settle_in(program);

        const Logs logs = open_logs(runtime, streams, view.job.restarts > 0, log_mode);
        if (streams.kept_by_berth) relay_streams(!logs.error.path.empty());
        write_all(supervisor.get(), framed(encode(Report{.logs = logs})));

        dup2(Fd::open(runtime.input, O_RDONLY).get(), STDIN_FILENO);
        const Strings words = script_command(program, job_environment.environment());
        errno = job_environment.execute(program, words, job_environment.environment());
        fail_errno("run the interpreter", words.front());
    } catch (const std::exception& problem) {
        give_up(context.launch, problem, supervisor);
    }
}

void become_step_server(const StartContext& context, const Fd& step_socket, Fd supervisor) {
    try {
        block_all_signals();
        // Until now, the standard streams led to the agent's log.
        const Fd nothing = Fd::open("/dev/null", O_RDWR);
        for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(nothing.get(), stream);
        steps::run_step_server(enter(context), step_socket, duplicate(supervisor.get()));
    } catch (const std::exception& problem) {
        give_up(context.launch, problem, supervisor);
    }
    _exit(0);
}

}  // namespace berth::node
