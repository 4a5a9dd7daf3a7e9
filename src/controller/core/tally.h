// Tasks, counted by how far they have come.
#pragma once

#include "model/job.h"

namespace berth::controller {

// All that a tally or a dependency goes by, of one job's tasks.
struct TaskStatus {
    JobState state = JobState::pending;
    bool is_held = false;      // and pending
    bool has_started = false;  // or has ended without starting
    bool has_run = false;
    int exit_code = 0;
    Instant start;

    static TaskStatus of(const Job& job);
    bool is_finished() const { return state > JobState::stopping; }

    friend bool operator==(const TaskStatus&, const TaskStatus&) = default;
};

struct Tally {
    int total = 0;
    int started = 0;
    int running = 0;
    int succeeded = 0;
    int failed = 0;
    int ended = 0;
    int held = 0;

    // Of an array that has finished. Empty unless its submission has the count.
    static std::optional<Tally> stored_in(const Submission& finished);

    // Adds `tasks` tasks, which may be negative.
    void count(const TaskStatus& status, int tasks);
    void count(const Job& job, int tasks) { count(TaskStatus::of(job), tasks); }

    friend bool operator==(const Tally&, const Tally&) = default;
};

}  // namespace berth::controller
