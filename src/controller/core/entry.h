// What the controller keeps in memory about a submission while it has unfinished jobs.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "controller/core/dependency_progress.h"
#include "controller/core/id_set.h"
#include "controller/core/packed_submission.h"
#include "controller/core/tally.h"
#include "controller/core/task_index.h"
#include "model/job.h"
#include "model/notification.h"

namespace berth::controller {

// The tasks of one job are kept in at most this many ranges, unless they were submitted in more.
constexpr std::int64_t kMostTaskRanges = 100'000;

// Each such job is offered to the scheduler afresh whenever anything happens to its array.
constexpr std::size_t kMostWithOwnRequest = 1000;
// When encoded. Each counts as twice that towards its owner's share of memory.
constexpr std::size_t kLargestOwnRequest = std::size_t{16} << 10U;

// The id under which the scheduler knows a pending job. An array's tasks share its id. Those with a
// request of their own go by their job's id, negated, since that too may be the array's id.
inline JobId backlog_id_of(const Job& job) { return job.own_request ? -job.id : job.submission; }

struct Entry {
    PackedSubmission submission;
    Tally tally;
    int paused_tasks = 0;  // that are not held as well

    IdSet unfinished;
    TaskIndex<JobId> by_task;  // the unfinished jobs of an array
    // The jobs that are pending, neither held nor paused, and have a task that no pairwise
    // condition holds back.
    IdSet startable;
    IdSet with_own_request;  // of the pending jobs
    IdSet going_first;       // of the startable jobs

    std::unique_ptr<DependencyProgress> progress;  // null without a dependency
    std::optional<Instant> opens_at;      // the start time, or the end of a condition's delay
    std::optional<Instant> latest_start;  // by the job's deadline
    Instant last_start;                   // of a task; the other tasks count their age from it

    Truth dependency = Truth::yes;
    bool too_early = false;
    bool is_ready = false;            // only resources and limits hold the next task back
    bool was_kept_back = false;       // so the entry's age restarts when it is next ready
    Wait announced = Wait::priority;  // the reason for waiting that watchers were last told
    std::uint8_t notified = 0;  // a bit for each occasion, since the controller last read its state

    JobId id() const { return submission.outline().brief.id; }
    static std::uint8_t bit_of(Notification::Occasion occasion) {
        return static_cast<std::uint8_t>(1U << static_cast<unsigned>(occasion));
    }
    bool has_notified(Notification::Occasion occasion) const {
        return (notified & bit_of(occasion)) != 0;
    }
    bool is_plain() const { return submission.outline().is_plain; }
    const JobSpec& spec() const { return submission->spec; }
    int pending_tasks() const { return tally.total - tally.running - tally.ended; }
    // The pending tasks that are neither held nor paused.
    int waiting_tasks() const { return pending_tasks() - tally.held - paused_tasks; }
    // Among the tasks that have no request of their own.
    bool has_task_going_first() const {
        return !std::ranges::includes(with_own_request, going_first);
    }
    bool at_array_limit() const {
        return tally.running > 0 && spec().array_limit > 0 && tally.running >= spec().array_limit;
    }
    int room_under_array_limit() const {
        const int limit = spec().array_limit;
        return limit > 0 ? std::max(limit - tally.running, 0) : waiting_tasks();
    }
    // The job's tasks that no pairwise condition holds back; empty if all are held back.
    std::optional<IndexSet> free_tasks(const Job& job) const;
    // Tasks of the pending job whose dependency can never be met; empty if there are none.
    std::optional<IndexSet> hopeless_tasks(const Job& job) const;
};

// For a walk through the queue in stretches. Visits up to `most` of the entries whose ids are above
// `after`. Returns the id to go on after, or nothing at the end of the queue.
template <class Entries, class Visit>
std::optional<JobId> visit_entries(Entries& entries, JobId after, std::size_t most,
                                   const Visit& visit) {
    auto next = entries.upper_bound(after);
    for (; most > 0 && next != entries.end(); --most, ++next) {
        visit(next->second);
        after = next->first;
    }
    return next == entries.end() ? std::nullopt : std::optional(after);
}

// The part of a submission that Attempt::own_submission keeps.
std::shared_ptr<const Submission> own_part(const Submission& submission);
// Puts the attempt's own submission, or else the job's own request, in the place of the array's.
// Either is made whole again.
JobView with_own_submission(JobView view);

// What listings show of a job's request. It points into the job or the outline.
struct RequestLabel {
    std::string_view name;
    std::string_view queue;
    bool has_private_name = false;
};

// The request that a job has apart from its array, because it has started or has been changed. Null
// if it has none.
const Submission* own_request_of(const Job& job);
// From the job's own request, or else from `outline`, which is its submission's.
RequestLabel label_of(const Job& job, const PackedSubmission::Outline& outline);

}  // namespace berth::controller
