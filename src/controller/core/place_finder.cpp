#include "controller/core/place_finder.h"

#include <algorithm>
#include <limits>

namespace berth::controller {
namespace {

using scheduler::Work;

constexpr Work kWorkInStretch = 25'000;
constexpr Work kWorkToMoveEnd = 20;
// The id that the trial job would get may go to a real one between two stretches.
constexpr JobId kTrialId = std::numeric_limits<JobId>::max();

}  // namespace

TrialJob::TrialJob(Schedule& schedule, const Submission& submission)
    : schedule_(schedule), candidates_(schedule.candidates_for(submission, 1)) {
    schedule_.count_waiting(candidates_, 1);
}

TrialJob::~TrialJob() { schedule_.count_waiting(candidates_, -1); }

PlaceFinder::PlaceFinder(std::shared_ptr<const Submission> trial)
    : only_(std::set{kTrialId}), trial_(std::move(trial)) {}

bool PlaceFinder::go_on(Schedule& schedule, Instant now) {
    if (progress_ && progress_->generation != schedule.generation()) phase_ = Phase::not_begun;
    Work left = kWorkInStretch;
    if (phase_ == Phase::not_begun) {
        schedule.catch_up(now);
        if (schedule.is_behind()) return true;
        copy_schedule(schedule, now);
        left -= std::ssize(schedule.backlog().candidates());
    }

    const scheduler::Backlog& backlog = schedule.backlog();
    while (left > 0 && phase_ != Phase::done) {
        if (phase_ == Phase::ordering) {
            const bool has_more = progress_->order->go_on(left);
            if (!has_more) phase_ = Phase::counting;
        } else if (phase_ == Phase::counting) {
            count_queues(backlog, left);
        } else if (phase_ == Phase::by_limits) {
            simulate_by_limits(backlog, left);
        } else if (phase_ == Phase::moving_ends) {
            move_ends(backlog, left);
        } else {
            simulate_by_estimates(left);
        }
    }

    if (phase_ == Phase::done) progress_.reset();
    return phase_ != Phase::done;
}

void PlaceFinder::copy_schedule(Schedule& schedule, Instant now) {
    std::optional<TrialJob> trial;
    std::vector<Candidate> offered;
    if (trial_) offered = trial.emplace(schedule, *trial_).candidates();
    for (Candidate& candidate : offered) candidate.job = kTrialId;
    const std::span<const Candidate> waiting = schedule.backlog().candidates();
    offered.insert(offered.end(), waiting.begin(), waiting.end());

    progress_ = std::make_unique<Progress>();
    Progress& progress = *progress_;
    progress.now = now;
    progress.generation = schedule.generation();
    progress.order = std::make_unique<scheduler::QueueOrder>(std::move(offered), schedule.backlog(),
                                                             schedule.situation(now));
    progress.calendar = schedule.calendar();
    progress.ends_to_move = schedule.likely_ends(now);
    progress.has_estimates = !progress.ends_to_move.empty();
    for (const scheduler::Scope& scope : schedule.backlog().scopes())
        progress.counts_by_scope.push_back(&progress.counts[scope.queue]);

    result_ = {};
    revision_ = schedule.revision();
    phase_ = Phase::ordering;
}

void PlaceFinder::count_queues(const scheduler::Backlog& backlog, Work& left) {
    Progress& progress = *progress_;
    const auto order = progress.order->listed();
    for (; left > 0 && progress.counted < order.size(); --left) {
        const Candidate& candidate = *order[progress.counted];
        ++progress.counted;
        ++progress.counts_by_scope[backlog.shape_of(candidate).scope]->length;
        if (is_wanted(candidate.job)) progress.needed = progress.counted;
        if (candidate.likely_run() < candidate.limit) progress.has_estimates = true;
    }
    if (progress.counted < order.size()) return;

    const std::size_t most_places = only_ ? only_->size() : progress.needed;
    result_.places.reserve(most_places);
    result_.positions.reserve(most_places);
    progress.simulation = std::make_unique<scheduler::QueueSimulation>(
        order.first(progress.needed), backlog, progress.calendar, progress.now,
        scheduler::Lengths::limits);
    phase_ = Phase::by_limits;
}

void PlaceFinder::simulate_by_limits(const scheduler::Backlog& backlog, Work& left) {
    Progress& progress = *progress_;
    const auto take = [&](const Candidate& candidate, std::optional<Forecast> start) {
        QueueCount& count = *progress.counts_by_scope[backlog.shape_of(candidate).scope];
        ++count.passed;
        if (!is_wanted(candidate.job)) return;

        QueuePlace place{.job = candidate.job, .place = count.passed, .queue_length = count.length};
        if (start && !trial_) place.likely_start = start->start;
        place.forecast = std::move(start);
        result_.positions.add(candidate.job, result_.places.size());
        result_.places.push_back(std::move(place));
        --left;
    };
    const bool has_more = progress.simulation->go_on(left, take);
    if (has_more) return;

    result_.placed_tasks = progress.simulation->take_placed_tasks();
    const bool needs_likely_starts = progress.has_estimates && !trial_ && !result_.places.empty();
    phase_ = needs_likely_starts ? Phase::moving_ends : Phase::done;
}

void PlaceFinder::move_ends(const scheduler::Backlog& backlog, Work& left) {
    Progress& progress = *progress_;
    for (; left > 0 && !progress.ends_to_move.empty(); left -= kWorkToMoveEnd) {
        const auto [job, end] = progress.ends_to_move.back();
        progress.ends_to_move.pop_back();
        progress.calendar.set_end(job, end);
    }
    if (!progress.ends_to_move.empty()) return;

    progress.simulation = std::make_unique<scheduler::QueueSimulation>(
        progress.order->listed().first(progress.needed), backlog, std::move(progress.calendar),
        progress.now, scheduler::Lengths::estimates);
    phase_ = Phase::by_estimates;
}

void PlaceFinder::simulate_by_estimates(Work& left) {
    Progress& progress = *progress_;
    const auto take = [&](const Candidate& candidate, const std::optional<Forecast>& likely) {
        if (!is_wanted(candidate.job)) return;
        QueuePlace& place = result_.places.at(progress.places_with_likely_start);
        ++progress.places_with_likely_start;
        // With shorter jobs, one that is ahead may take a gap that this one had by the limits.
        if (likely)
            place.likely_start =
                std::min(likely->start, place.likely_start.value_or(likely->start));
    };
    const bool has_more = progress.simulation->go_on(left, take);
    if (!has_more) phase_ = Phase::done;
}

const QueuePlace* PlaceFinder::find(JobId job) const {
    const auto position = result_.positions.find(job);
    return position ? &result_.places[*position] : nullptr;
}

std::vector<QueuePlace> find_places(Schedule& schedule, Instant now, std::set<JobId> only) {
    PlaceFinder finder(std::move(only));
    while (finder.go_on(schedule, now)) {
    }
    return finder.places();
}

}  // namespace berth::controller
