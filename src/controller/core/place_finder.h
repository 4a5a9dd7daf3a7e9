// Works out the waiting jobs' places in the queue and their starts, a stretch at a time.
//
//   copy the backlog and the calendar --> order the jobs --> count each queue's
//       --> simulate by the limits --> move the running jobs' ends --> simulate by the estimates
//
// The State may change between stretches, and the result is as of the copy. The copy still refers
// to the schedule's nodes, scopes and shapes, so the work begins again if the schedule is rebuilt.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "controller/core/schedule.h"
#include "controller/scheduler/forecast.h"

namespace berth::controller {

struct QueuePlace {
    JobId job = 0;  // as the backlog knows it
    int place = 0;
    int queue_length = 0;
    std::optional<Forecast> forecast;
    std::optional<Instant> likely_start;
};

// While this lives, fair share counts a job that is not in the backlog as waiting.
class TrialJob {
public:
    TrialJob(Schedule& schedule, const Submission& submission);
    TrialJob(const TrialJob&) = delete;
    TrialJob& operator=(const TrialJob&) = delete;
    ~TrialJob();

    const std::vector<Candidate>& candidates() const { return candidates_; }

private:
    Schedule& schedule_;
    std::vector<Candidate> candidates_;
};

class PlaceFinder {
public:
    // For every job that is in line.
    PlaceFinder() = default;
    // The forecast goes no further down the queue than these jobs need.
    explicit PlaceFinder(std::set<JobId> only) : only_(std::move(only)) {}
    // For a job that is not in the queue. It gets no likely start.
    explicit PlaceFinder(std::shared_ptr<const Submission> trial);

    // Returns whether there is more to do.
    bool go_on(Schedule& schedule, Instant now);
    bool is_done() const { return phase_ == Phase::done; }

    // These are for when go_on() has returned false.
    // In the order of the jobs' turns.
    const std::vector<QueuePlace>& places() const { return result_.places; }
    // Null if the job has no place.
    const QueuePlace* find(JobId job) const;
    const std::vector<scheduler::PlacedTask>& placed_tasks() const { return result_.placed_tasks; }
    // The schedule's, when it was copied.
    std::uint64_t revision() const { return revision_; }
    // About how many bytes the result takes.
    std::size_t weight() const { return places().size() * sizeof(QueuePlace); }

private:
    enum class Phase : std::uint8_t {
        not_begun,
        ordering,
        counting,
        by_limits,
        moving_ends,
        by_estimates,
        done,
    };
    struct QueueCount {
        int length = 0;
        int passed = 0;  // by the simulation so far
    };
    struct Progress {
        Instant now;
        std::uint64_t generation = 0;
        std::unique_ptr<scheduler::QueueOrder> order;
        scheduler::Calendar calendar;
        std::vector<std::pair<JobId, Instant>> ends_to_move;
        bool has_estimates = false;

        std::map<std::string, QueueCount> counts;  // by queue
        std::vector<QueueCount*> counts_by_scope;
        std::size_t counted = 0;
        std::size_t needed = 0;  // of the first jobs in the order
        std::unique_ptr<scheduler::QueueSimulation> simulation;
        std::size_t places_with_likely_start = 0;
    };
    struct Result {
        std::vector<QueuePlace> places;
        scheduler::PositionTable positions;  // in `places`
        std::vector<scheduler::PlacedTask> placed_tasks;
    };

    void copy_schedule(Schedule& schedule, Instant now);
    void count_queues(const scheduler::Backlog& backlog, scheduler::Work& left);
    void simulate_by_limits(const scheduler::Backlog& backlog, scheduler::Work& left);
    void move_ends(const scheduler::Backlog& backlog, scheduler::Work& left);
    void simulate_by_estimates(scheduler::Work& left);
    bool is_wanted(JobId job) const { return !only_ || only_->contains(job); }

    std::optional<std::set<JobId>> only_;
    std::shared_ptr<const Submission> trial_;
    Phase phase_ = Phase::not_begun;
    std::uint64_t revision_ = 0;
    std::unique_ptr<Progress> progress_;  // null before the first stretch and after the last
    Result result_;
};

// The same in one piece.
std::vector<QueuePlace> find_places(Schedule& schedule, Instant now, std::set<JobId> only);

}  // namespace berth::controller
