// Carries out an ActRequest a stretch at a time, since it may mean a hundred thousand jobs.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "controller/core/access.h"
#include "controller/core/job_cursor.h"

namespace berth::controller {

class Action;

class ActCursor {
public:
    ActCursor(State& state, Caller caller, ActRequest request);

    // Returns whether there is more to do. The State may change in between.
    bool go_on(State& state, Instant now);
    ActReply take_reply();

private:
    // Positions in the results, of references with the same id.
    using Group = std::vector<std::size_t>;
    // A reference that means too many of an array's jobs for one stretch. All those jobs are
    // checked before any is acted on, so that the reference is refused as a whole, like any other.
    struct LargeArray {
        std::size_t result = 0;  // its position
        std::vector<JobId> jobs;
        std::size_t done = 0;  // of those
        bool is_checked = false;
        bool is_audited = false;
    };

    void group_named_jobs(const State& state);
    void search(State& state, JobCursor& cursor);
    std::size_t act_on(State& state, Action& action, const Group& group);
    void check_array(const State& state, Action& action);
    void act_on_array(Action& action, std::size_t most);
    void act_on_groups(State& state, Action& action);
    void act_on_found(State& state, Action& action);

    Caller caller_;
    ActRequest request_;
    ActReply reply_;
    std::int64_t allowance_ = 20'000;  // see Action

    // Of the jobs that are named, or of those that have been found and left until last.
    std::deque<Group> groups_;
    LargeArray array_;  // has no jobs unless one is under way

    // When no job is named.
    std::optional<JobCursor> search_;  // until it has been through the queue
    std::vector<JobId> found_;         // the submissions, in order
    std::size_t done_ = 0;             // of those
};

}  // namespace berth::controller
