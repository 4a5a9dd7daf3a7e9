#include "node/supervisor/start.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/utf8.h"
#include "node/supervisor/areas.h"
#include "node/supervisor/emulated_host.h"
#include "node/supervisor/node_checks.h"
#include "node/supervisor/process_limit.h"
#include "node/supervisor/relay.h"
#include "node/supervisor/staging.h"
#include "node/supervisor/supervisor.h"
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

// A failure that no job could have avoided on this node.
struct NodesFault : std::runtime_error {
    using std::runtime_error::runtime_error;
};

bool is_nodes_fault(const std::exception& problem) {
    return dynamic_cast<const NodesFault*>(&problem) != nullptr ||
           dynamic_cast<const steps::NameServiceFailure*>(&problem) != nullptr;
}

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

// The group that the job asks to run as. Empty if it names none, or none of its owner's.
std::optional<gid_t> requested_group(const Submission& submission) {
    const std::string& name = submission.spec.program.group;
    if (name.empty()) return std::nullopt;
    for (const gid_t group : groups_of(submission.owner)) {
        if (group_name(group) == name) return group;
    }
    return std::nullopt;
}

steps::JobEnvironment enter(const StartContext& context) {
    const Submission& submission = *context.launch.view.submission;
    setsid();
    mark_own_process(context.own_tmp_folder);

    std::optional<gid_t> group;
    try {
        context.cgroup.admit(0);
        grant_areas(context.launch);
        group = requested_group(submission);
        if (context.launch.rules.emulate)
            context.emulated_host.enter(context.launch, context.own_tmp_folder,
                                        context.surroundings.tmp_folder);
        become(submission.owner, group);
    } catch (const Failure& failure) {
        throw NodesFault(failure.what());
    }
    if (!submission.spec.program.group.empty() && group != getegid()) {
        fail(Code::denied,
             formatted("cannot run as the group {}: {}", in_quotes(submission.spec.program.group),
                       group ? "that needs a berth that root has started"
                             : "the job's owner is not in that group on this node"));
    }

    settle_in_areas(context.launch);
    return {context.launch, context.surroundings, context.home};
}

// Where berth serves several users, each has a limit on processes to themselves. Otherwise the job
// shares one limit with the daemons and all other jobs, and so that limit is the node's.
void start_relay(bool separate, bool has_own_limit) {
    try {
        relay_streams(separate);
    } catch (const Failure& failure) {
        const std::string shortage = why_no_room_for_processes(getuid(), kProcessesPerJob);
        if (has_own_limit && !shortage.empty())
            fail(Code::system, formatted("{}: {}", failure.what(), shortage));
        throw NodesFault(failure.what());
    }
}

[[noreturn]] void fail_to_execute(const std::string& interpreter, int reason) {
    // Linux checks the limit on processes here, for a process that has changed its user.
    if (reason == EAGAIN)
        fail(Code::system, "its owner has more processes on that node than 'ulimit -u' allows");
    if (reason == ENFILE) throw NodesFault("cannot start a job: " + errno_text(reason));
    errno = reason;
    fail_errno("run the interpreter", interpreter);
}

[[noreturn]] void give_up(const Launch& launch, const std::exception& problem,
                          const Fd& supervisor) {
    const std::string detail(first_characters(problem.what(), kLongestDetail));
    Report report{.outcome = Outcome{.cause = Cause::launch_failed, .detail = detail}};
    if (dynamic_cast<const PreCommandFailure*>(&problem) != nullptr)
        report.outcome->reason = EndReason::pre_command;
    if (is_nodes_fault(problem)) {
        report.launch_fault = own_fault(launch, detail);
    } else {
        write_all(STDERR_FILENO, formatted("berth: error: job {}: {}\n",
                                           launch.view.job.ref().text(), printable(detail)));
    }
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
        const bool is_other_user = view.submission->owner.uid != geteuid();
        const unsigned log_mode = is_other_user ? 0600 : 0666;
        const steps::JobEnvironment job_environment = enter(context);
        const Runtime& runtime = job_environment.runtime();
        Program program = view.spec().program;
        program.folder = runtime.folder;
        if (streams.kept_by_berth) make_folders(context.surroundings.output_folder);
        make_private_folders(runtime);
        steps::JobEnvironment::settle_in(program);

        const Logs logs = open_logs(
            runtime, streams, view.job.restarts > 0 && !streams.truncates_every_run, log_mode);
        if (streams.kept_by_berth) start_relay(!logs.error.path.empty(), is_other_user);
        write_all(supervisor.get(), framed(encode(Report{.logs = logs, .script_pid = getpid()})));

        stage_in(job_environment);
        dup2(Fd::open(runtime.input, O_RDONLY).get(), STDIN_FILENO);
        const Strings words = script_command(program, job_environment.environment());
        const int reason = job_environment.execute(program, words, job_environment.environment(),
                                                   job_environment.script_launcher());
        fail_to_execute(words.front(), reason);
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
        const steps::JobEnvironment job_environment = enter(context);
        if (context.launch.part == 0 && !runs_script(context.launch)) {
            make_private_folders(job_environment.runtime());
            stage_in(job_environment);
        }
        steps::run_step_server(job_environment, step_socket, duplicate(supervisor.get()));
    } catch (const std::exception& problem) {
        give_up(context.launch, problem, supervisor);
    }
    _exit(0);
}

void run_stage_out(const StartContext& context, const Outcome& outcome, const Logs& logs) {
    reset_signals();
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(nothing.get(), stream);
    const steps::JobEnvironment job_environment = enter(context);

    const auto append_to_log = [](const LogFile& log, int stream) {
        if (const Fd file = Fd::try_open(log.path, O_WRONLY | O_APPEND)) dup2(file.get(), stream);
    };
    append_to_log(logs.output, STDOUT_FILENO);
    append_to_log(logs.error.path.empty() ? logs.output : logs.error, STDERR_FILENO);
    stage_out(job_environment, outcome, logs);
}

}  // namespace berth::node
