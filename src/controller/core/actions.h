// Carries out an ActRequest a stretch at a time, since it may mean a hundred thousand jobs.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "controller/core/access.h"
#include "controller/core/job_cursor.h"

namespace berth::controller {

class ActCursor {
public:
    ActCursor(State& state, Caller caller, ActRequest request);

    // Returns whether there is more to do. The State may change in between.
    bool go_on(State& state, Instant now);
    ActReply take_reply() { return std::move(reply_); }

private:
    void group_named_jobs(const State& state);
    void search(State& state, JobCursor& cursor);
    void act_on_groups(State& state, Instant now);
    void act_on_found(State& state, Instant now);

    Caller caller_;
    ActRequest request_;
    ActReply reply_;
    // How many more times the request may come back to a job. It keeps the work linear when large
    // references overlap.
    std::int64_t allowance_ = 20'000;

    // Positions in the results, in groups with the same id: of the jobs that are named, or of those
    // that have been found and left until last.
    std::deque<std::vector<std::size_t>> groups_;

    // When no job is named.
    std::optional<JobCursor> search_;  // until it has been through the queue
    std::vector<JobId> found_;         // the submissions, in order
    std::size_t done_ = 0;             // of those
};

}  // namespace berth::controller
