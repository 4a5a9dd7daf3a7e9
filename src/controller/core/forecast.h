// What lies ahead for a waiting job. Listings, --test-only and `berth why` all draw on this.
#pragma once

#include "controller/core/access.h"
#include "controller/core/place_finder.h"
#include "controller/core/state.h"

namespace berth::controller {

// forecast.cpp
// Whether a job that waits for this reason has a place in the queue.
bool is_in_line(Wait wait);
// When the start time or the pause of a pending job is over; empty if it has neither.
std::optional<Instant> opening_time(const Job& job, const Entry& entry);

// The id under which the backlog knows the job, which a listing may have read some events ago.
JobId id_in_backlog(const State& state, const JobView& view);
void put_in_place(JobView& view, const QueuePlace& place);

// Adds pending jobs' priorities, and the forecasts and reasons that a filter asks for, to each
// batch of one listing.
class Forecaster {
public:
    explicit Forecaster(const JobFilter& filter)
        : forecasts_(filter.forecast), explains_(filter.reasons) {}

    // Does a stretch of the work. While it returns true, call it again with the same views.
    bool go_on(State& state, std::vector<JobView>& views, Instant now, bool is_last);
    // The same in one piece, for a listing with one batch.
    void add(State& state, std::vector<JobView>& views, Instant now);
    std::size_t weight() const { return finder_ ? finder_->weight() : 0; }

private:
    void add_priorities_and_reasons(State& state, std::vector<JobView>& views, Instant now);
    bool go_on_with_places(State& state, std::vector<JobView>& views, Instant now, bool is_last);

    bool forecasts_;
    bool explains_;
    int explained_ = 0;
    std::size_t described_ = 0;          // of the batch's views
    std::optional<PlaceFinder> finder_;  // made for the first batch that needs any place
};

// When and where a job that is not in the queue would start.
class TrialForecast {
public:
    explicit TrialForecast(std::shared_ptr<const Submission> submission)
        : submission_(std::move(submission)) {}

    // Returns whether there is more to do.
    bool go_on(State& state, Instant now);
    const std::optional<Forecast>& result() const { return result_; }

private:
    std::shared_ptr<const Submission> submission_;
    std::optional<PlaceFinder> finder_;  // once it is known that the job would wait
    std::optional<Forecast> result_;
};

// What the submission would get if a pass ran now. It takes the place of the waiting job that has
// its id, if there is one.
std::optional<Allocation> would_start(State& state, const Submission& submission, Instant now);

// reasons.cpp
// Fills in the reasons, shortages and holders.
void find_reasons(State& state, Explanation& explanation, Instant now);

// remedies.cpp
// Finds the smallest changes that would start a job now, a few trials at a time.
class RemedyFinder {
public:
    explicit RemedyFinder(std::shared_ptr<const Submission> submission)
        : submission_(std::move(submission)) {}

    // Returns whether there is more to do. The schedule must have caught up, and the job be
    // waiting.
    bool go_on(State& state, const Caller& caller, Instant now);
    std::vector<Remedy> take_remedies() { return std::move(remedies_); }

    // Where the job would start under each change that has been tried, by the change's encoding.
    using Trials = std::map<std::string, std::optional<Allocation>>;

private:
    std::shared_ptr<const Submission> submission_;
    Trials trials_;
    std::uint64_t generation_ = 0;  // the schedule's, at those trials
    std::vector<Remedy> remedies_;
};

}  // namespace berth::controller
