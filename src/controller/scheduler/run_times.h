// Learns how long each user's jobs really run. A job is expected to run for the mean of the last
// two that were like it: the same owner, name, time limit and size, or else any size. Digits in a
// name do not count, so that `trial-17` learns from `trial-16`.
//
// An estimate never ends a job. It has two uses:
//
//   Order      a job that is expected to be short ages faster.
//   Backfill   a job may start in a gap that its estimate fits and its limit does not, which is
//              called an early start. Only an estimate from two runs that completed is good for
//              that.
//
// An early start that outlasts its gap delays a booked job. Its owner then gets no more early
// starts while it runs, nor for three times the delay afterwards. So teaching berth that a long job
// is short works only now and then, and planner.cpp bounds what it costs others.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/job.h"

namespace berth::scheduler {

// What makes jobs alike, as hashes.
struct JobKind {
    uid_t owner = 0;
    std::uint32_t of_any_size = 0;
    std::uint32_t of_same_size = 0;

    static JobKind of(const Submission& submission);
    friend bool operator==(const JobKind&, const JobKind&) = default;
};

struct Estimate {
    std::int32_t seconds = 0;  // 0 if nothing is known
    bool allows_early_start = false;

    Seconds within(Seconds limit) const {
        return seconds == 0 ? limit : std::min(limit, Seconds{seconds});
    }
    friend bool operator==(const Estimate&, const Estimate&) = default;
};

class RunTimes {
public:
    void learn(const JobKind& kind, Seconds ran, bool has_completed);
    Estimate estimate_for(const JobKind& kind) const;

    // The job has made an early start, in a gap that ends at `due`.
    void note_early_start(JobId job, uid_t owner, Instant due);
    // Call it for every run that ends.
    void note_end(JobId job, Instant ended);
    // The users who get no early start at present, in order.
    std::vector<uid_t> distrusted(Instant now) const;

private:
    struct LastRuns {
        std::uint32_t kind = 0;
        std::int32_t latest = 0;
        std::int32_t before = 0;     // 0 if there has been only one
        int completed_in_a_row = 0;  // up to the latest
    };
    struct EarlyStart {
        uid_t owner = 0;
        Instant due;
    };

    std::unordered_map<uid_t, std::vector<LastRuns>> runs_;  // by owner, the most recent last
    std::map<JobId, EarlyStart> early_starts_;               // that are running
    std::map<uid_t, Instant> distrusted_until_;
};

}  // namespace berth::scheduler
