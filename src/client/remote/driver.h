// What differs between foreign schedulers: their commands, and what those print.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/interface.h"
#include "client/remote/import.h"
#include "client/remote/shell.h"

namespace berth::remote {

struct JobQuery {
    std::vector<JobId> ids;  // with none, those of `user`
    std::string user;        // empty for everyone
    // Add the finished jobs that the scheduler itself still holds. It always does for `ids`.
    bool finished = false;
};

// In the job views that a driver returns, streams are absolute paths with Slurm's % patterns, and
// `logs` is not set.
class Driver : public Interface {
public:
    explicit Driver(Shell& shell) : shell_(shell) {}

    // Bash code that submits the file. The job's command or comment then has the file's name in it.
    virtual std::string submission(const std::string& file, const JobSpec& spec) const = 0;
    virtual std::optional<JobId> id_in(std::string_view reply) const = 0;
    // Whether a job that was submitted this long ago would be listed, whatever became of it.
    virtual bool remembers(Seconds age) = 0;

    virtual std::vector<JobView> jobs(const JobQuery& query) = 0;
    // From an accounting database, if there is one.
    virtual std::vector<JobView> history(const JobQuery& /*query*/, Instant /*since*/) {
        return {};
    }
    // The command that cancels, holds or releases the job. For a whole array, `job` has no tasks
    // and `is_array` is true.
    virtual Strings action(Verb verb, const JobRef& job, bool is_array) const = 0;

    // GPUs have no index, and those in use are `occupied`.
    virtual ClusterView cluster() = 0;
    virtual Import import() = 0;
    // The command for an interactive job: in a new one with these options, or else in `job`.
    virtual Strings session(const Session& session, const Strings& options,
                            std::optional<JobId> job) = 0;

protected:
    // Runs a command with times in a known form and zone, and without the user's own formats.
    CommandResult attempt(const Strings& words);
    // Like attempt(), but a failure is thrown in the scheduler's own words.
    std::string ask(const Strings& words);
    Shell& shell() { return shell_; }

private:
    Shell& shell_;
};

std::unique_ptr<Driver> slurm_driver(Shell& shell);
std::unique_ptr<Driver> pbs_driver(Shell& shell);
std::unique_ptr<Driver> lsf_driver(Shell& shell);
std::unique_ptr<Driver> driver_for(Dialect kind, Shell& shell);

// Whether the host has no such command.
bool is_missing(const CommandResult& result);
// Whether a signal has ended the command.
bool was_killed(const CommandResult& result);
// Whether a command that failed may have been carried out all the same.
bool is_in_doubt(const CommandResult& result);
// The code is Code::unreachable if the command is in doubt, and otherwise Code::refused.
Error error_from(std::string_view command, const CommandResult& result, const Shell& shell);

// For the drivers.

// For a command that has succeeded, but whose output is not the listing that was asked for.
Error unreadable_answer(std::string_view command, std::string_view output);

using Record = std::map<std::string, std::string, std::less<>>;

// What a listing says of one job, or of some tasks of an array.
struct Listed {
    Job job;
    Submission submission;
    Strings hosts;
    int nodes = 1;
    int cpus = 1;
    int gpus = 0;
    Mib memory = 0;
    std::string gpu_model;
    Wait wait = Wait::none;
    std::string reason;
    std::optional<Instant> start;  // expected, while it is pending

    // Gives the job its outcome, with the cause that goes with the state.
    void finish(JobState state, ExitStatus status, std::optional<Instant> at);
    JobView view() const;
};

// For a scheduler that gives an array's tasks no ids of their own.
JobId task_id(JobId array, const IndexSet& tasks);
// These two are lenient: what they cannot read counts as 0.
int count_in(std::string_view text);
Mib size_in(std::string_view text, SizeUnit bare);
// By strptime, in UTC. A time without a year is the nearest such.
std::optional<Instant> utc_time_in(const std::string& text, const char* pattern);
std::vector<Gpu> unnumbered_gpus(const std::string& node, const std::string& model, int count,
                                 int used);

}  // namespace berth::remote
