// Priorities, places in the queue and start times.
#include "controller/core/forecast.h"

#include <algorithm>
#include <cmath>

#include "controller/core/controller.h"
#include "controller/scheduler/pass.h"

namespace berth::controller {
namespace {

constexpr int kMostTrialStarts = 200;

Priority priority_of(const State& state, const scheduler::Situation& situation,
                     const Candidate& candidate, const JobSpec& spec) {
    if (!situation.policy.by_priority) return {};
    const Qos* qos = state.site().find_qos(spec.qos);
    const auto whole = [](double points) { return static_cast<int>(std::lround(points)); };
    return {.fair_share = whole(situation.share_points(candidate)),
            .age = whole(situation.age_points(candidate)),
            .size = whole(situation.size_points(candidate)),
            .qos = qos == nullptr ? 0 : qos->priority,
            .nice = spec.nice};
}

// A listing may have read the job some events ago.
bool is_still_pending(const State& state, const JobView& view) {
    if (view.job.state != JobState::pending) return false;
    if (state.jobs().is_packed(view.job.id)) return true;
    const Job* job = state.jobs().find(view.job.id);
    return job != nullptr && job->state == JobState::pending;
}

}  // namespace

JobId id_in_backlog(const State& state, const JobView& view) {
    if (state.jobs().is_packed(view.job.id) || !is_still_pending(state, view))
        return view.job.submission;
    return backlog_id_of(state.job(view.job.id));
}

void put_in_place(JobView& view, const QueuePlace& place) {
    view.place = place.place;
    view.queue_length = place.queue_length;
    view.forecast = place.forecast;
    view.likely_start = place.likely_start;
}

bool is_in_line(Wait wait) {
    return wait == Wait::resources || wait == Wait::priority || wait == Wait::reserved;
}

std::optional<Instant> opening_time(const Job& job, const Entry& entry) {
    return std::max(entry.too_early ? entry.opens_at : std::nullopt, job.pause_until);
}

bool Forecaster::go_on(State& state, std::vector<JobView>& views, Instant now, bool is_last) {
    const auto is_pending = [](const JobView& view) { return view.job.state == JobState::pending; };
    if (std::ranges::none_of(views, is_pending)) return false;

    if (described_ < views.size()) {
        state.schedule().catch_up(now);
        if (!state.schedule().is_behind()) add_priorities_and_reasons(state, views, now);
        if (described_ < views.size()) return true;
    }
    const bool has_more = forecasts_ && go_on_with_places(state, views, now, is_last);
    if (!has_more) described_ = 0;
    return has_more;
}

void Forecaster::add(State& state, std::vector<JobView>& views, Instant now) {
    while (go_on(state, views, now, true)) {
    }
}

void Forecaster::add_priorities_and_reasons(State& state, std::vector<JobView>& views,
                                            Instant now) {
    constexpr int kMostExplained = 200;
    // An explanation looks at every node.
    constexpr std::size_t kMostNodesLookedAt = 2000;
    const scheduler::Situation situation = state.schedule().situation(now);

    std::size_t nodes_looked_at = 0;
    for (; described_ < views.size() && nodes_looked_at < kMostNodesLookedAt; ++described_) {
        JobView& view = views[described_];
        if (!is_still_pending(state, view)) continue;
        const auto candidates = state.schedule().backlog().of(id_in_backlog(state, view));
        if (!candidates.empty())
            view.priority = priority_of(state, situation, candidates[0], view.spec());
        if (forecasts_ && view.wait == Wait::start_time) {
            const auto opens = opening_time(view.job, state.entry(view.job.submission));
            view.forecast = {opens.value_or(now)};
        }

        if (!explains_ || explained_ >= kMostExplained) continue;
        ++explained_;
        nodes_looked_at += state.nodes().size();
        Explanation explanation{view};
        find_reasons(state, explanation, now);
        view.reasons = explanation.view.reasons;
    }
}

bool Forecaster::go_on_with_places(State& state, std::vector<JobView>& views, Instant now,
                                   bool is_last) {
    if (!finder_) {
        std::set<JobId> in_line;
        for (const JobView& view : views) {
            if (is_in_line(view.wait)) in_line.insert(id_in_backlog(state, view));
        }
        if (in_line.empty()) return false;
        finder_ = is_last ? PlaceFinder(std::move(in_line)) : PlaceFinder();
    }
    const bool has_more = finder_->go_on(state.schedule(), now);
    if (has_more) return true;

    for (JobView& view : views) {
        const QueuePlace* place = finder_->find(id_in_backlog(state, view));
        if (is_in_line(view.wait) && place != nullptr) put_in_place(view, *place);
    }
    return false;
}

std::optional<Allocation> would_start(State& state, const Submission& submission, Instant now) {
    Schedule& schedule = state.schedule();
    const TrialJob trial(state.schedule(), submission);
    std::vector<Candidate> offered = trial.candidates();
    // As in the backlog, an array's age counts from the last start of a task.
    if (const auto entry = state.entries().find(submission.id); entry != state.entries().end()) {
        for (Candidate& candidate : offered)
            candidate.since = std::max(candidate.since, entry->second.last_start);
    }
    scheduler::Situation situation = state.schedule().situation(now);

    // The other waiting jobs found no room before, and can find some only if this job had a
    // booking.
    const auto is_own = [&](const scheduler::Booking& booking) {
        return booking.job == submission.id;
    };
    const bool had_booking = std::erase_if(situation.bookings, is_own) > 0;
    if (had_booking) {
        std::ranges::copy_if(schedule.backlog().candidates(), std::back_inserter(offered),
                             [&](const Candidate& other) { return other.job != submission.id; });
    } else {
        for (const scheduler::Booking& booking : situation.bookings)
            std::ranges::copy(schedule.backlog().of(booking.job), std::back_inserter(offered));
    }

    scheduler::Plan plan =
        schedule.try_pass(offered, schedule.calendar(), std::move(situation), kMostTrialStarts);
    for (scheduler::StartDecision& start : plan.starts) {
        if (start.candidate.job == submission.id) return std::move(start.allocation);
    }
    return std::nullopt;
}

bool TrialForecast::go_on(State& state, Instant now) {
    if (!finder_) {
        dispatch(state, now);
        if (state.schedule().is_being_rebuilt()) return true;
        if (const auto allocation = would_start(state, *submission_, now)) {
            result_ = {now, nodes_of(*allocation)};
        } else {
            finder_.emplace(submission_);
            return true;
        }
    } else {
        const bool has_more = finder_->go_on(state.schedule(), now);
        if (has_more) return true;
        if (!finder_->places().empty()) result_ = finder_->places().front().forecast;
    }

    if (result_)
        result_->start = std::max(result_->start, submission_->spec.not_before.value_or(now));
    return false;
}

}  // namespace berth::controller
