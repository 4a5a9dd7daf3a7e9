#include "node/supervisor/staging.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/format.h"
#include "base/paths.h"
#include "job_scripts/job_scripts.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::node {
namespace {

// A pre-command that exits with this code fails the job, and is not tried again.
constexpr int kPreCommandAborts = 99;

// Starts a program as the job would, with no input. `errors` replaces its stderr, unless it is -1.
pid_t start_in_job(const steps::JobEnvironment& job, const Strings& words,
                   const Environment& environment, int errors) {
    return fork_to_run("berth-staging", {errors}, [&] {
        reset_signals();
        dup2(Fd::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
        if (errors >= 0) dup2(errors, STDERR_FILENO);
        umask(job.launch().view.spec().program.umask);
        std::ignore = chdir(job.runtime().folder.c_str());

        setenv("PATH", variable(environment, "PATH").c_str(), 1);  // the one that is searched
        const int reason = execute(words.front(), words, environment);
        write_all(STDERR_FILENO, formatted("{}: {}\n", words.front(), errno_text(reason)));
        return 127;
    });
}

// Returns the line's exit code.
int run_line(const steps::JobEnvironment& job, const std::string& line,
             const Environment& environment) {
    return wait_for(start_in_job(job, {"/bin/sh", "-c", line}, environment, -1)).shell_code();
}

// Fails in the program's own words.
void run_copy(const steps::JobEnvironment& job, const Strings& words) {
    constexpr std::size_t kMostSaid = 4096;
    Pipe errors = make_pipe();
    const pid_t child = start_in_job(job, words, job.environment(), errors.write.get());
    errors.write = {};

    std::string said;
    for (std::string more = read_some(errors.read.get()); !more.empty();
         more = read_some(errors.read.get())) {
        if (said.size() < kMostSaid) said += more;
    }
    const int code = wait_for(child).shell_code();
    if (code == 0) return;

    const Strings lines = items(said, "\r\n");
    fail(Code::system,
         lines.empty() ? formatted("{} exited with code {}", words.front(), code) : lines.front());
}

// The files that a path with wildcards matches, or else the path itself.
Strings files_matching(const std::string& pattern) {
    if (exists(pattern)) return {pattern};
    glob_t found{};
    Strings paths;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) paths.emplace_back(path);
    }
    globfree(&found);
    return paths.empty() ? Strings{pattern} : paths;
}

bool is_same_file(const std::string& one, const std::string& other) {
    struct stat first{};
    struct stat second{};
    return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// Where cp puts `source` when it is given `destination`.
std::string target_of(const std::string& source, const std::string& destination) {
    return is_folder(destination) ? resolve_path(destination, base_name(trim_end(source, "/")))
                                  : destination;
}

// Otherwise each copy would replace the last.
void require_room_for(const Strings& sources, const std::string& destination) {
    if (sources.size() == 1 || is_folder(destination)) return;
    fail(Code::bad_value, formatted("{} files match, and {} is not a folder", sources.size(),
                                    in_quotes(destination)));
}

// The file that lists what stage_in() has made, with a null byte after each path.
std::string copies_file(const steps::JobEnvironment& job) {
    return job.surroundings().job_folder + "/staged-in";
}

// It exists once stage_in() has made every copy. Until then a job's file may be half a copy, which
// must not be staged out over the whole one.
std::string staged_in_mark(const steps::JobEnvironment& job) {
    return job.surroundings().job_folder + "/staged-in-whole";
}

void copy_in(const steps::JobEnvironment& job, const FileTransfer& transfer) {
    const bool is_remote = !transfer.storage_host.empty();
    const Strings sources =
        is_remote ? Strings{transfer.storage_path} : files_matching(transfer.storage_path);
    require_room_for(sources, transfer.job_path);
    for (const std::string& source : sources) {
        const std::string target = target_of(source, transfer.job_path);
        if (!is_remote && is_same_file(source, target)) continue;

        // A folder that was there before may hold more than the copy, and a file that scp has
        // replaced may be the stored file itself, on a shared file system.
        const bool is_only_a_copy = is_remote ? !exists(target) : !is_folder(target);
        if (is_remote) {
            run_copy(job, {"scp", "-Brp", "--", transfer.storage_host + ":" + source,
                           transfer.job_path});
        } else {
            run_copy(job, {"cp", "-RLp", "--", source, transfer.job_path});
        }
        if (is_only_a_copy)
            write_all(open_output_file(copies_file(job), true).get(), target + '\0');
    }
}

// Returns the job's files that now have a copy elsewhere.
Strings copy_out(const steps::JobEnvironment& job, const FileTransfer& transfer) {
    const std::string& stored = transfer.storage_path;
    const Strings sources = files_matching(transfer.job_path);
    if (!transfer.storage_host.empty()) {
        // In one call, so that scp refuses to put several files in the place of one.
        Strings words{"scp", "-Brp", "--"};
        words.insert(words.end(), sources.begin(), sources.end());
        words.push_back(transfer.storage_host + ":" + stored);
        run_copy(job, words);
        // The job's files stay, since that host may reach these very files under that path.
        return {};
    }

    const bool appends = transfer.direction == FileTransfer::Direction::append;
    if (!appends) require_room_for(sources, stored);
    Strings copied;
    for (const std::string& source : sources) {
        if (is_same_file(source, target_of(source, stored))) continue;
        if (appends) {
            run_copy(job, {"/bin/sh", "-c", R"(cat -- "$1" >>"$2")", "sh", source, stored});
        } else {
            run_copy(job, {"cp", "-RLp", "--", source, stored});
            copied.push_back(source);
        }
    }
    return copied;
}

void tell_owner(const steps::JobEnvironment& job, const std::string& problem) {
    write_all(STDERR_FILENO, formatted("berth: error: job {}: {}\n",
                                       job.launch().view.job.ref().text(), printable(problem)));
}

// Returns whether every copy succeeded. Adds to `spare` the job's files that are no longer needed.
bool copy_all_out(const steps::JobEnvironment& job, Strings& spare) {
    bool has_succeeded = true;
    for (const FileTransfer& transfer : job.runtime().transfers) {
        if (transfer.direction == FileTransfer::Direction::in) continue;
        try {
            std::ranges::copy_if(copy_out(job, transfer), std::back_inserter(spare),
                                 is_regular_file);
        } catch (const Failure& failure) {
            tell_owner(job, formatted("cannot stage out {}: {}", in_quotes(transfer.job_path),
                                      failure.what()));
            has_succeeded = false;
        }
    }
    return has_succeeded;
}

void run_post_command(const steps::JobEnvironment& job, const Outcome& outcome) {
    const std::string& line = job.launch().view.spec().staging.post_command;
    if (line.empty()) return;

    Environment environment = job.environment();
    if (const std::string& name = job.runtime().wait_status_variable; !name.empty())
        environment[name] = std::to_string(outcome.status.wait_status());
    const int code = run_line(job, line, environment);
    if (code != 0)
        tell_owner(job, formatted("the post-execution command exited with code {}", code));
}

// The script says itself what it could not move.
void finish_snapshot(const steps::JobEnvironment& job, const Snapshot& snapshot) {
    Strings words = snapshot_finish_words(snapshot);
    words.push_back(job.launch().view.job.ref().text());
    if (is_folder(snapshot.store)) wait_for(start_in_job(job, words, job.environment(), -1));
}

void remove_logs(const Streams& streams, const Logs& logs) {
    const bool is_joined = logs.error.path.empty();
    const bool removes_first =
        is_joined && streams.joined_into_error ? streams.removes_error : streams.removes_output;
    if (removes_first && is_regular_file(logs.output.path)) unlink(logs.output.path.c_str());
    if (streams.removes_error && is_regular_file(logs.error.path)) unlink(logs.error.path.c_str());
}

}  // namespace

void make_private_folders(const Runtime& runtime) {
    for (const std::string& folder : runtime.private_folders) make_folders(folder, 0700);
}

void stage_in(const steps::JobEnvironment& job) {
    const std::optional<Snapshot>& snapshot = job.launch().view.spec().snapshot;
    if (snapshot && !is_folder(snapshot->store)) {
        fail(Code::cannot_run,
             formatted("its snapshot {} is not on this node, which must share that folder with {}",
                       in_quotes(snapshot->store), job.launch().view.spec().submit_host));
    }

    for (const FileTransfer& transfer : job.runtime().transfers) {
        if (transfer.direction != FileTransfer::Direction::in) continue;
        try {
            copy_in(job, transfer);
        } catch (const Failure& failure) {
            fail(Code::system, formatted("cannot stage in {}: {}", in_quotes(transfer.storage_path),
                                         failure.what()));
        }
    }
    if (!job.runtime().transfers.empty()) write_file(staged_in_mark(job), "");

    const std::string& line = job.launch().view.spec().staging.pre_command;
    const int code = line.empty() ? 0 : run_line(job, line, job.environment());
    if (code == 0) return;
    const Error error{.code = Code::cannot_run,
                      .message = formatted("the pre-execution command exited with code {}", code)};
    if (code == kPreCommandAborts) fail(error);
    throw PreCommandFailure(error);
}

bool has_stage_out(const JobSpec& spec) {
    const Staging& staging = spec.staging;
    return !staging.transfers.empty() || staging.uses_sandbox || !staging.post_command.empty() ||
           spec.streams.removes_output || spec.streams.removes_error || spec.snapshot;
}

void stage_out(const steps::JobEnvironment& job, const Outcome& outcome, const Logs& logs) {
    const JobSpec& spec = job.launch().view.spec();
    if (spec.snapshot) finish_snapshot(job, *spec.snapshot);

    Strings spare;
    const std::string staged_in = try_read_file(copies_file(job)).value_or("");
    for (const auto path : split(staged_in, {"\0", 1})) {
        if (!path.empty()) spare.emplace_back(path);
    }

    const bool has_begun = outcome.cause != Cause::launch_failed && exists(staged_in_mark(job));
    const bool has_copied = !has_begun || copy_all_out(job, spare);
    run_post_command(job, outcome);
    if (!has_copied) {
        tell_owner(job, "its files stay in " + job.runtime().folder);
        return;
    }

    if (spec.staging.removes_copies) std::ranges::for_each(spare, remove_tree);
    if (outcome.cause == Cause::exited && outcome.status.shell_code() == 0)
        remove_logs(spec.streams, logs);
    if (spec.staging.uses_sandbox && is_among(job.runtime().folder, job.runtime().private_folders))
        remove_tree(job.runtime().folder);
}

}  // namespace berth::node
