// A job in the queue, and after it. Enumerators here are stored by number: add at the end.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/index_set.h"
#include "base/process.h"
#include "base/time.h"
#include "model/finding.h"
#include "model/job_spec.h"
#include "model/node.h"

namespace berth {

struct User {
    uid_t uid = 0;
    gid_t gid = 0;
    std::string name;
};

// One accepted request. It never changes, and all the tasks of an array share it.
struct Submission {
    JobId id = 0;
    User owner;
    Instant submitted;
    JobSpec spec;
    Findings findings;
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
};

enum class Cause : std::uint8_t {
    exited,
    cancelled,
    time_limit,
    launch_failed,
    lost,      // its supervisor or its node died
    declined,  // the node did not start it, so it may be placed again
};

struct Outcome {
    Cause cause = Cause::exited;
    ExitStatus status;
    std::string detail;
    Instant at;
    Millis cpu_time{0};
    Mib peak_memory = 0;  // of its largest process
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

// A plain job, one task of an array, or a set of an array's tasks that have not started.
// An array begins as one Job with its submission's id. Tasks split off under new ids, and the
// last keeps the array's.
struct Job {
    JobId id = 0;
    JobId submission = 0;
    IndexSet tasks;  // empty outside arrays
    JobState state = JobState::pending;
    bool held = false;
    int attempt = 0;  // how many times it has been given to a node

    Allocation allocation;
    std::string spool;  // the identity of the spool in which its claim is due
    std::optional<Instant> started;
    std::optional<Logs> logs;
    std::optional<Outcome> outcome;

    bool finished() const { return state > JobState::stopping; }
    bool on_node() const { return state == JobState::running || state == JobState::stopping; }
    int size() const { return tasks.empty() ? 1 : tasks.size(); }
    JobRef ref() const { return {submission, tasks}; }
    bool matches(const JobRef& wanted) const;
    Seconds elapsed(Instant now) const;
};

// Why a pending job has not started.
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
};

struct JobView {
    Job job;
    std::shared_ptr<const Submission> submission;
    Wait wait = Wait::none;

    const JobSpec& spec() const { return submission->spec; }
    // What it holds once it has started, and what it asks for until then.
    int cpus() const;
    int gpus() const;
    int nodes() const;
};

// Visits the view, or with `each_task` a view of each of its tasks.
template <class Visit>
void each_row(const JobView& view, bool each_task, const Visit& visit) {
    if (!each_task || view.job.size() == 1) return visit(view);
    JobView task = view;
    for (const int index : view.job.tasks.list()) {
        task.job.tasks = IndexSet::of({index});
        visit(task);
    }
}

std::string_view name_of(JobState state);
std::string_view name_of(Wait wait);
std::string_view explanation_of(Wait wait);

}  // namespace berth
