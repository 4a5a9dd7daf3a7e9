// A job as it was asked for. Each dialect resolves its habits into these plain fields.
// Enumerators here are stored by number: add at the end.
#pragma once

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/index_set.h"
#include "base/text.h"
#include "base/time.h"
#include "model/expression.h"
#include "model/job_ref.h"
#include "model/notify_target.h"
#include "model/resources.h"

namespace berth {

enum class Dialect : std::uint8_t { berth, slurm, pbs, lsf };

enum class Milestone : std::uint8_t {
    started,  // or ended without starting
    succeeded,
    failed,
    ended,
    namesakes_ended,  // every earlier job of the same owner and name; has no target
    // Tasks pass through these three, so such a condition may come and go.
    running,
    pending,
    held,
    appointed,  // stands for `at_least` conditions that later jobs will supply; has no target
};

// One thing that a job waits for. For an array, every task must reach the milestone, except that
// one failure is enough for `failed`.
struct Condition {
    Milestone milestone = Milestone::succeeded;
    JobRef job;
    std::string name;  // in place of job.id until the controller resolves it; may end in *
    std::optional<int> at_least;  // this many tasks, in place of the rule above
    int least_code = 0;           // for `failed`: the exit codes that count
    int most_code = 255;
    std::optional<int> at_most;
    bool pairwise = false;     // each task waits only for the target's task with the same index
    Seconds delay{0};          // counted from the target's start
    bool needs_a_run = false;  // never met if the whole target is cancelled before it runs
};

using Dependency = Expression<Condition>;

struct Program {
    std::string command;  // for listings: the script's path, or the command line
    Strings interpreter;  // empty for the owner's shell
    Strings arguments;
    std::string folder;  // where it starts; may hold the dialect's patterns
    bool make_folder = false;
    bool login = false;           // run the shell's start-up files first
    bool outranks_login = false;  // the submitted variables are set again after those files
    std::string shell;            // empty for the owner's own
    unsigned umask = 022;
    // The submitter's soft limits. 0 leaves one alone, and -1 lifts it.
    std::int64_t open_files = 0;
    std::int64_t stack_bytes = 0;
    std::string container;     // an image's absolute path, or its URL
    std::string group;         // one of the owner's groups to run as; empty for the primary group
    std::string script_start;  // for listings: the first lines of a script that has no path
    // Where the image was fetched to at submission. A node that cannot use it fetches its own.
    std::string container_file;
};

// Patterns as typed. The dialect expands them, and supplies its defaults, when the job starts.
struct Streams {
    std::string input;
    std::string output;
    std::string error;
    bool joined = false;
    bool joined_into_error = false;
    bool append_output = false;
    bool append_error = false;
    bool truncates_every_run = false;  // and not only the first
    bool kept_by_berth = false;        // in the state folder, in place of the dialect's files
    bool report = false;               // the scheduler's summary of the job ends the output
    // The file has the dialect's default name and is in the start folder, whatever path was given.
    bool output_stays_in_folder = false;
    bool error_stays_in_folder = false;
    // The file is removed if the job succeeds.
    bool removes_output = false;
    bool removes_error = false;
    // `output` came from berth's --output, and has Slurm's % codes whatever the job's dialect.
    bool has_slurm_codes = false;
};

// Soft limits that the kernel puts on each process of the job, as `ulimit` sets them.
struct ProcessLimits {
    std::optional<std::int64_t> cpu_seconds;
    std::optional<std::int64_t> address_space_bytes;
    std::optional<std::int64_t> data_bytes;
    std::optional<std::int64_t> stack_bytes;
    std::optional<std::int64_t> file_bytes;
    std::optional<std::int64_t> core_bytes;
    int niceness = 0;
};

// Limits that reserve nothing. The job is ended when its processes on any one node pass one of the
// totals. A total of zero is no limit.
struct Limits {
    ProcessLimits each_process;
    Seconds cpu_time{0};
    Mib virtual_memory = 0;
    int processes = 0;
    int threads = 0;

    bool needs_a_count() const { return virtual_memory > 0 || processes > 0 || threads > 0; }
};

struct FileTransfer {
    enum class Direction : std::uint8_t {
        in,      // from storage, before the script
        out,     // to storage, after the script
        append,  // like `out`, but to the end of the stored file
    };

    Direction direction = Direction::in;
    std::string job_path;      // relative to the start folder
    std::string storage_host;  // empty where the node reaches the storage as a file system
    std::string storage_path;
};

// What is done on the job's first node, as the owner, before the script and after it. The paths may
// hold the dialect's patterns.
struct Staging {
    std::vector<FileTransfer> transfers;
    bool removes_copies = false;  // the job's side of each transfer is removed at the end
    bool uses_sandbox = false;    // the job starts in a new folder, which is removed at the end
    std::string output_folder;    // is made before the job starts
    std::string pre_command;      // lines of sh. If the first fails, the job waits and tries again
    std::string post_command;
};

// What a PBS or LSF job was called or given, for that scheduler's listings and filters. The
// dialects choose the keys. Nothing else goes by a label.
using Labels = std::map<std::string, std::string, std::less<>>;

enum class SignalTarget : std::uint8_t {
    everything,
    script,
    steps,
    handlers,  // each process that has a handler for the signal, and so will not die of it
};

// In every job's environment, naming its folders on the node.
constexpr const char* kJobFolderVariable = "BERTH_JOB_FOLDER";
constexpr const char* kTmpFolderVariable = "BERTH_JOB_TMPDIR";

// The path of a job's step socket is that of the job's folder with this added.
constexpr const char* kStepSocketSuffix = ".door";

struct Warning {
    int signal = 0;
    Seconds before_limit{0};
    SignalTarget target = SignalTarget::script;
};

// How a job is made to end: each signal in turn, `grace` apart, and then SIGKILL.
struct Stopping {
    std::vector<int> on_cancel;
    std::vector<int> on_time_limit;
    Seconds grace{10};
    std::optional<Warning> warning;
};

// When a job must have ended. It is cancelled once it cannot start in time.
struct FinishBy {
    Instant at;
    // If this is set, the job may start with less than its time limit left, but with no less than
    // this. Its limit is then shortened.
    std::optional<Seconds> least_time;
};

// What an interactive job is for. Such a job runs no script by itself. It lives while a client
// holds it, and the client starts the session as a step.
struct Session {
    enum class Kind : std::uint8_t {
        command,  // `words` on the first node; with none, the owner's shell
        script,   // the job's script there
        srun,     // `words` are srun's arguments
        unheld,   // nothing: it needs no client, and lasts until it is cancelled
    };

    Kind kind = Kind::command;
    Strings words;
    bool terminal = false;
    bool display = false;  // X11 is forwarded
};

// When to send mail, and to whom.
struct MailSettings {
    Strings addresses;  // none for the owner
    bool on_begin = false;
    bool on_end = false;  // however it ends
    bool on_failure = false;
    bool on_requeue = false;
    bool each_task = false;  // and not only for the array as a whole

    bool is_wanted() const { return on_begin || on_end || on_failure || on_requeue; }
};

enum class Purpose : std::uint8_t {
    work,
    compiles,  // among other things
    build,
};

// What a site fills in for a job that does not name it. `name` is noted only where the job's name
// is taken from its command line.
enum class DefaultedField : std::uint8_t { time, cpus, memory, account, queue, name };

// These names are stored.
constexpr std::string_view name_of(DefaultedField field) {
    constexpr std::array<std::string_view, 6> kNames{"time",    "cpus",  "memory",
                                                     "account", "queue", "name"};
    return kNames.at(static_cast<std::size_t>(field));
}

enum class HangAction : std::uint8_t { report, restart };

// When the job is to go back to the queue, at its own request.
struct Repeats {
    int retries = 0;               // after a failure
    std::vector<int> retry_codes;  // the exit codes that count as one; empty for any failure
    int continuations = 0;         // at its time limit
    bool is_service = false;       // however it ends, until it is cancelled

    bool is_wanted() const { return retries > 0 || continuations > 0 || is_service; }
};

// A service is restarted when its check fails three times in a row.
struct ServiceCheck {
    std::string command;  // a line of sh
    Seconds interval{10};
    Seconds start{600};  // how long the check may fail before it first passes
};

// A project's files as they were at submission. job_scripts/files/take_snapshot.sh has the layout.
struct Snapshot {
    std::string store;    // the folder that holds them; empty until they have been copied
    std::string project;  // the folder that they came from
    std::string commit;   // empty outside a git repository
    bool differs_from_commit = false;
    int files = 0;
    std::int64_t bytes = 0;
};

struct JobSpec {
    Dialect dialect = Dialect::berth;
    std::string name;
    std::string queue;  // candidates, joined by commas, until the controller picks one
    std::string account;
    std::string comment;

    Resources resources;
    std::optional<Seconds> time_limit;  // zero asks for no limit, where empty takes the default
    IndexSet array;
    int array_limit = 0;  // the most tasks that may run at once; 0 for any number
    Dependency dependency;
    std::optional<Instant> not_before;
    std::optional<FinishBy> deadline;
    bool hold = false;

    Program program;
    Streams streams;
    Stopping stopping;

    std::string submit_host;
    std::string submit_folder;
    std::string submit_line;  // the command that submitted the job
    // Whether to run the job again if its node dies; empty for the site's choice. False also bars a
    // requeue on request.
    std::optional<bool> requeue;
    std::optional<Session> session;
    MailSettings mail;
    bool cancel_if_hopeless = false;  // once its dependency can never be met
    std::vector<Condition> precedes;  // jobs that are to wait for this one's milestones

    Purpose purpose = Purpose::work;
    Strings silenced;             // rules whose advice is not wanted
    Strings defaulted;            // the name_of() each DefaultedField that the job left to the site
    std::string submit_platform;  // a platform_mark()

    std::string qos;
    std::string reservation;
    int nice = 0;                   // points of priority that the job gives up
    bool any_architecture = false;  // the job may be a guest on nodes unlike its own queue's
    std::string guest_in;           // a queue that the job has asked to be a guest of

    Limits limits;
    Staging staging;
    std::vector<int> requeue_codes;  // the exit codes that send the job back to the queue
    Labels labels;
    std::optional<HangAction> if_hung;  // empty for the site's choice
    // Whether the Payload has NotifyTargets. Empty leaves that to the submitter's settings.
    std::optional<bool> notifies;

    Repeats repeats;
    std::optional<ServiceCheck> health_check;
    std::optional<Snapshot> snapshot;

    bool is_defaulted(DefaultedField field) const {
        return std::ranges::find(defaulted, name_of(field)) != defaulted.end();
    }
    std::optional<Instant> latest_start() const {
        if (!deadline) return std::nullopt;
        const Seconds whole = time_limit.value_or(deadline->least_time.value_or(Seconds{0}));
        return deadline->at - std::min(whole, deadline->least_time.value_or(whole));
    }
    bool needs_client() const { return session && session->kind != Session::Kind::unheld; }
};

inline bool warns_handlers(const JobSpec& spec) {
    return spec.stopping.warning && spec.stopping.warning->target == SignalTarget::handlers;
}

// The bulky part of a job, which stays on disk until the job starts.
struct Payload {
    std::string script;
    Environment environment;
    std::vector<NotifyTarget> notify;  // for the owner alone, and never sent to a node
};

constexpr std::string_view name_of(Dialect dialect) {
    switch (dialect) {
    case Dialect::slurm: return "slurm";
    case Dialect::pbs: return "pbs";
    case Dialect::lsf: return "lsf";
    case Dialect::berth: break;
    }
    return "berth";
}

// As its makers write it.
constexpr std::string_view title_of(Dialect dialect) {
    constexpr std::array<std::string_view, 4> kTitles{"berth", "Slurm", "PBS", "LSF"};
    return kTitles.at(static_cast<std::size_t>(dialect));
}

}  // namespace berth
