// What the controller keeps in memory about a submission while it has unfinished jobs.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "controller/core/packed_submission.h"
#include "model/job.h"

namespace berth::controller {

// Tasks, counted by how far they have come.
struct Tally {
    int total = 0;
    int started = 0;
    int running = 0;
    int succeeded = 0;
    int failed = 0;
    int ended = 0;
    int held = 0;

    // Adds `tasks` tasks, which may be negative, in the job's state.
    void count(const Job& job, int tasks);

    friend bool operator==(const Tally&, const Tally&) = default;
};

// How near one condition of a dependency is to being met.
struct Progress {
    const Condition* condition = nullptr;
    Tally tally;  // of the tasks that the condition names
    Truth verdict = Truth::undecided;
    Instant latest_start;
    // Under a pairwise condition: the waiting array's tasks, and those whose partners are not
    // ready.
    const IndexSet* own_tasks = nullptr;
    IndexSet unpaired;
};

struct Entry {
    PackedSubmission submission;
    Tally tally;
    std::set<JobId> unfinished;
    std::set<JobId> startable;  // the jobs that are pending and not held

    std::vector<Progress> progress;                 // towards each condition of the dependency
    std::shared_ptr<const Submission> progress_of;  // the copy that `progress` points into
    Truth dependency = Truth::yes;

    std::optional<Instant> opens_at;  // the start time, or the end of a condition's delay
    bool too_early = false;
    bool is_ready = false;            // only resources and limits hold the next task back
    bool was_kept_back = false;       // so the entry's age restarts when it is next ready
    Instant last_start;               // of a task; the other tasks count their age from it
    Wait announced = Wait::priority;  // the reason for waiting that watchers were last told

    JobId id() const { return submission.outline().brief.id; }
    bool is_plain() const { return submission.outline().is_plain; }
    const JobSpec& spec() const { return submission->spec; }
    int pending_tasks() const { return tally.total - tally.running - tally.ended; }
    // The pending tasks that are not held.
    int waiting_tasks() const { return pending_tasks() - tally.held; }
    bool at_array_limit() const {
        return tally.running > 0 && spec().array_limit > 0 && tally.running >= spec().array_limit;
    }
    // The job's tasks that no pairwise condition holds back; empty if all are held back.
    std::optional<IndexSet> free_tasks(const Job& job) const;
};

// The part of a submission that Attempt::own_submission keeps.
std::shared_ptr<const Submission> own_part(const Submission& submission);
// Puts the attempt's own submission, made whole again, in the place of the array's.
JobView with_own_submission(JobView view);

}  // namespace berth::controller
