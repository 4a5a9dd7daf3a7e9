// A job in the queue, and after it. Enumerators here are stored by number: add at the end.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/exit_status.h"
#include "base/index_set.h"
#include "base/time.h"
#include "base/user.h"
#include "model/activity.h"
#include "model/finding.h"
#include "model/job_spec.h"
#include "model/node.h"
#include "model/step_record.h"

namespace berth {

// How a request was admitted to another of the queues that it named.
struct Alternative {
    std::string queue;
    std::string account;
    std::string qos;
    Resources resources;
    std::optional<Seconds> time_limit;
};

// The fields of a request that admission fills in or narrows, as they were before it did.
struct Asked {
    std::string queue;  // candidates, joined by commas
    std::string account;
    std::string qos;
    Resources resources;
    std::optional<Seconds> time_limit;
};

// One accepted request, which all the tasks of an array share. A change replaces it.
struct Submission {
    JobId id = 0;
    User owner;
    Instant submitted;
    JobSpec spec;
    Findings findings;
    // The newest job's id at the time when this submission was last sent to the back of the queue.
    JobId requeued_after = 0;
    Strings groups;   // the owner's, each after an @
    Strings awaited;  // the rules that hold the job until an operator approves

    std::vector<Alternative> alternatives;
    // When the job became ready, if it was not ready when it was submitted.
    std::optional<Instant> eligible;
    // What a change starts from. It is null for a job that an older release queued.
    std::shared_ptr<const Asked> asked;
    // The submission was adopted after a restore, so its script and environment are not known.
    bool lacks_payload = false;
    // Set when a large array's last task ends, so that its tasks need not be read to count them.
    // The count is out of date while the array has unfinished tasks again.
    std::optional<int> succeeded_tasks;

    Strings queues() const;
    // `people` are users, and groups after an @.
    bool is_from(const Strings& people) const;
    // The submission's place in the order of arrival.
    std::int64_t rank() const { return requeued_after > 0 ? (2 * requeued_after) + 1 : 2 * id; }
};

enum class JobState : std::uint8_t {
    pending,
    running,
    stopping,  // cancelled, but its processes have yet to end
    completed,
    failed,
    cancelled,
    timed_out,
    node_failed,
    out_of_memory,
    ended,  // on a foreign scheduler that has kept no record of how
};

enum class Cause : std::uint8_t {
    exited,
    cancelled,
    time_limit,
    launch_failed,
    lost,      // its supervisor or its node died
    declined,  // the node did not start it, so it may be placed again
    out_of_memory,
    unaccounted,  // like `lost`, but it is not known to be dead, so it is never run again
    requeued,     // on request
};

// What lay behind a Cause, where the Cause alone does not say.
enum class EndReason : std::uint8_t {
    none,
    cpu_time_limit,
    virtual_memory_limit,
    process_limit,
    thread_limit,
    pre_command,       // failed, so the script was not started
    requested_signal,  // a signal that was sent to the job on request killed the script
    gpu_fault,         // one of the job's GPUs failed
    gpu_memory_limit,  // the job used more than its share of a card
    hung,
};

struct Outcome {
    Cause cause = Cause::exited;
    ExitStatus status;
    std::string detail;
    Instant at;
    Millis cpu_time{0};
    Mib peak_memory = 0;  // on any one node
    std::vector<GpuUse> gpus;
    // From the supervisor's start, by a clock that nobody sets. Empty unless a supervisor measured
    // it.
    std::optional<Millis> held_for;
    EndReason reason = EndReason::none;
    bool was_warned = false;  // a process of the job had got the signal before its time limit
    // No process had a handler for the signal of any notice, so none can have left on being told
    // to.
    bool is_undisturbed = false;
};

// Where a stream goes, and how long the file already was.
struct LogFile {
    std::string path;
    std::int64_t offset = 0;
};

struct Logs {
    LogFile output;
    LogFile error;  // no path when it shares the output's file
};

// How far one node's part of an attempt has come.
enum class Stage : std::uint8_t { unsent, launched, ready, stopping, ended };

struct Part {
    Stage stage = Stage::unsent;
    std::string spool;  // the identity of the spool that is to hold the part's claim
    Seconds lease{0};
    // What the part has used. Until the part has ended, as of its latest sample.
    Millis cpu_time{0};
    Mib peak_memory = 0;
    Mib memory = 0;
    Activity activity;
    Instant heard;
};

// Words for a running job's log and terminals. A node acts once on each serial number.
struct Notice {
    int serial = 0;
    std::string text;
    int signal = 0;
    SignalTarget target = SignalTarget::everything;
};

// A suspended job keeps what it holds, and its time limit runs on.
enum class Suspension : std::uint8_t { none, by_owner, by_operator };

// One try at running a job. A job that returns to the queue drops all of this but the number, so
// nothing that held for one run can leak into the next. A finished job keeps its last attempt.
struct Attempt {
    int number = 0;  // how many times the job has been given to nodes

    Allocation allocation;
    std::vector<Part> parts;  // one for each node of the allocation, until all have ended
    std::optional<Instant> started;
    std::optional<Logs> logs;
    pid_t script_pid = 0;           // on the first node
    std::optional<Outcome> ending;  // how the attempt ended, while some parts have yet to end
    bool is_guest = false;
    // The request that this attempt runs under, where that is no longer what the job or its array
    // asks for. It leaves out the indices, the dependency and the findings, which may be large.
    std::shared_ptr<const Submission> own_submission;

    Suspension suspension = Suspension::none;
    Notice notice;
    bool adjusted = false;  // the nodes must be told of something that the launch did not say

    std::optional<Instant> give_way_at;  // the job is being preempted, and is stopped then
    std::string why_ended;               // set when berth itself has told the job to end

    Idleness idleness = Idleness::none;
    Idleness worst_idleness = Idleness::none;
    std::optional<Instant> idle_deadline;  // the job has been warned, and may be ended from then on
    StepSummary steps;

    std::optional<Instant> hung_since;  // when the job was found to be hung, while it still is
    std::string gpu_fault;              // how one of the job's GPUs failed during this attempt
};

// What is kept of an attempt that ran, once the job has gone back to the queue.
struct Run {
    Instant started;
    Allocation allocation;  // without its threads, and with only the GPUs' identities
    Outcome outcome;
    JobState state = JobState::completed;  // that the job had, or would have had if it had ended
    bool was_preempted = false;
    int number = 1;  // the attempt's
    StepSummary steps;
    std::optional<Logs> logs;  // only of the latest run, in case the job never runs again
};

// What a job's other nodes said of something that one node lacked, such as the owner's home.
enum class Lack : std::uint8_t {
    not_in_question,
    everywhere,   // so no node is to blame, and the job's next launch goes ahead without it
    unexplained,  // most nodes lack it, or none answered, so the job is held
    account,  // no node has the owner's account, so the job is held until the controller finds it
};

// A plain job, one task of an array, or a set of an array's tasks that have not started.
// An array begins as one Job with its submission's id. Tasks split off under new ids, and the
// last keeps the array's.
struct Job {
    JobId id = 0;
    JobId submission = 0;
    IndexSet tasks;  // empty outside arrays
    JobState state = JobState::pending;
    bool held = false;
    Attempt attempt;
    std::optional<Outcome> outcome;  // once the job has finished

    int restarts = 0;
    int restarts_before_running = 0;  // those of `restarts` that came before the job had ever run
    int preemptions = 0;
    std::optional<Instant> first_started;  // before any requeue
    Strings broken_nodes;                  // the nodes that failed under the job
    std::string operator_hold;  // why the job is held, if only an operator may release it
    std::optional<uid_t> cancelled_by;
    bool is_cancelled_as_success = false;  // so it is to end as `completed`
    int automatic_requeues =
        0;  // for its exit code or pre-command, since it was last held for that
    bool is_idle_exempt = false;
    bool is_held_for_account = false;  // so the job is released when its owner has one again
    Strings declined_by;  // a node for each recent launch that failed by that node's fault
    Lack lack = Lack::not_in_question;
    std::vector<Run> earlier_runs;  // the latest ones, oldest first
    // What these tasks ask for, once they have been changed apart from the rest of their array. It
    // leaves out what Attempt::own_submission does.
    std::shared_ptr<const Submission> own_request;
    int hang_restarts = 0;
    bool goes_first = false;  // a hardware fault ended its last run, so it is ahead of all others

    // How much of its Repeats the job has used.
    int retries = 0;
    int continuations = 0;
    int short_runs = 0;                  // of a service, in a row
    std::optional<Instant> pause_until;  // the job is pending, and is not to start before then
    std::optional<Logs> earlier_logs;    // where the first of its repeated runs began to write

    // The job was unfinished in a backup, so nodes may have attempts at it that the ledger does not
    // know. Its next attempt skips their numbers.
    bool is_restored = false;

    bool finished() const { return state > JobState::stopping; }
    bool on_node() const { return state == JobState::running || state == JobState::stopping; }
    bool is_paused() const { return state == JobState::pending && pause_until.has_value(); }
    // Counts from 1: the run that is going on, has ended last, or is waited for.
    int run_number() const { return restarts - restarts_before_running + 1; }
    bool is_suspended() const {
        return state == JobState::running && attempt.suspension != Suspension::none;
    }
    // Whether steps can be started in the job.
    bool is_open() const {
        return state == JobState::running && !attempt.ending &&
               attempt.parts.at(0).stage == Stage::ready;
    }
    int size() const { return tasks.empty() ? 1 : tasks.size(); }
    JobRef ref() const { return {submission, tasks}; }
    bool matches(const JobRef& wanted) const;
    // The position of the job's part on the node, unless that part has ended.
    std::optional<std::size_t> open_part_on(std::string_view node) const;
    void note_broken(const std::string& node);
    Seconds elapsed(Instant now) const;
    // CPU time is summed over the job's nodes. Memory is that of the node that uses the most.
    Usage usage() const;
};

// Why a pending job has not started, or why nothing is known of a running one.
enum class Wait : std::uint8_t {
    none,
    resources,
    priority,
    held,
    dependency,
    dependency_never,
    start_time,
    array_limit,
    nodes_unavailable,
    queue_removed,
    held_by_operator,
    out_of_contact,
    approval,
    over_limit,
    over_budget,
    reserved,
    foreign,  // another scheduler's reason, in its own words
    queue_stopped,
};

// When and where a job will start, if every job before it runs to its time limit.
struct Forecast {
    Instant start;
    Strings nodes;
};

// In points.
struct Priority {
    int fair_share = 0;
    int age = 0;
    int size = 0;
    int qos = 0;
    int nice = 0;

    int total() const { return fair_share + age + size + qos - nice; }
};

struct Reason {
    std::string cause;  // the name of a Wait
    std::string text;
};

struct JobView {
    Job job;
    std::shared_ptr<const Submission> submission;
    Wait wait = Wait::none;
    // The job is someone else's, so its command and files are left out.
    bool restricted = false;
    std::vector<Truth> verdicts;  // for a pending job, one for each condition of its dependency
    std::optional<Forecast> forecast;
    std::optional<Instant> likely_start;  // if jobs run for as long as those like them have
    std::optional<Priority> priority;     // while only resources or limits hold the job back
    int place = 0;                        // in the queue, from 1; set with the forecast
    int queue_length = 0;
    std::vector<Reason> reasons;
    std::vector<StepRecord> steps;  // a listing has none, and a command that needs them adds them
    bool lacks_licenses = false;    // the job is in line, and too few of some licence are free

    const JobSpec& spec() const { return submission->spec; }
    // What the job holds once it has started, and what it asks for until then.
    int cpus() const;
    int gpus() const;
    int nodes() const;
};

// Visits the view, or with `each_task` a view of each of its tasks.
template <class Visit>
void each_row(const JobView& view, bool each_task, const Visit& visit) {
    if (!each_task || view.job.size() == 1) {
        visit(view);
        return;
    }
    JobView task = view;
    for (const int index : view.job.tasks.list()) {
        task.job.tasks = IndexSet::of({index});
        visit(task);
    }
}

// The states of a job that has ended badly, and that nobody has cancelled.
constexpr std::array kFailedStates{JobState::failed, JobState::timed_out, JobState::node_failed,
                                   JobState::out_of_memory};
inline bool has_failed(const Job& job) { return std::ranges::count(kFailedStates, job.state) > 0; }
// What a command that waits for the finished job exits with.
inline int exit_code_of(const Job& job) {
    const int code = job.outcome ? job.outcome->status.shell_code() : 0;
    return std::max(code, job.state == JobState::completed ? 0 : 1);
}

// A step with no outcome of its own has ended with its job, if the job has ended.
JobState state_of_step(const Job& job, const StepRecord& step);

std::string_view name_of(JobState state);
std::string_view name_of(Wait wait);
std::string_view explanation_of(Wait wait);

}  // namespace berth
