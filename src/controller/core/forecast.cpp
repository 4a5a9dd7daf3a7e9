// Priorities, places in the queue and start times.
#include "controller/scheduler/forecast.h"

#include <algorithm>
#include <cmath>

#include "controller/core/controller.h"
#include "controller/core/forecast.h"
#include "controller/scheduler/pass.h"

namespace berth::controller {
namespace {

constexpr int kMostTrialStarts = 200;

Priority priority_of(const State& state, const scheduler::Situation& situation,
                     const scheduler::Candidate& candidate, const JobSpec& spec) {
    if (!situation.policy.by_priority) return {};
    const Qos* qos = state.site.find_qos(spec.qos);
    const auto whole = [](double points) { return static_cast<int>(std::lround(points)); };
    return {whole(situation.share_points(candidate)), whole(situation.age_points(candidate)),
            whole(situation.size_points(candidate)), qos == nullptr ? 0 : qos->priority, spec.nice};
}

bool is_in_line(Wait wait) {
    return wait == Wait::resources || wait == Wait::priority || wait == Wait::reserved;
}

// Counts a job that is not in the backlog as waiting, for as long as it lives.
class Supposition {
public:
    Supposition(State& state, const Submission& submission)
        : state_(state), candidates_(candidates_for(state, submission, 1)) {
        count(1);
    }
    Supposition(const Supposition&) = delete;
    Supposition& operator=(const Supposition&) = delete;
    ~Supposition() { count(-1); }

    const std::vector<scheduler::Candidate>& candidates() const { return candidates_; }

private:
    void count(int sign) {
        for (const scheduler::Candidate& candidate : candidates_)
            state_.schedule.fair_share.count_waiting(candidate.member, sign);
    }

    State& state_;
    std::vector<scheduler::Candidate> candidates_;
};

}  // namespace

std::vector<Forecaster::Spot> Forecaster::find_spots(const Schedule& schedule,
                                                     const scheduler::Situation& situation,
                                                     const std::set<JobId>* only) {
    const scheduler::Backlog& backlog = schedule.backlog;
    const auto order = scheduler::queue_order(backlog.candidates(), backlog, situation);
    std::unordered_map<std::string_view, int> lengths;
    std::size_t needed = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
        ++lengths[backlog.scope_of(*order[i]).queue];
        if (only == nullptr || only->contains(order[i]->job)) needed = i + 1;
    }
    std::unordered_map<std::string_view, int> counts;
    std::vector<Spot> spots;
    spots.reserve(only == nullptr ? needed : only->size());
    scheduler::forecast(
        std::span(order).first(needed), backlog, schedule.calendar, situation.now,
        [&](const scheduler::Candidate& candidate, std::optional<Forecast> start) {
            const std::string_view queue = backlog.scope_of(candidate).queue;
            const int place = ++counts[queue];
            if (only == nullptr || only->contains(candidate.job))
                spots.push_back({candidate.job, place, lengths[queue], std::move(start)});
        });
    std::ranges::sort(spots, {}, &Spot::job);
    return spots;
}

void Forecaster::add_places(const State& state, const scheduler::Situation& situation,
                            std::vector<JobView>& page, bool is_last) {
    std::set<JobId> in_line;
    for (JobView& view : page) {
        if (view.wait == Wait::start_time)
            view.forecast = {
                state.entries.at(view.job.submission).opens_at.value_or(situation.now)};
        if (is_in_line(view.wait)) in_line.insert(view.job.submission);
    }
    if (!in_line.empty() && !std::exchange(has_spots_, true))
        spots_ = find_spots(state.schedule, situation, is_last ? &in_line : nullptr);
    for (JobView& view : page) {
        const auto spot = std::ranges::lower_bound(spots_, view.job.submission, {}, &Spot::job);
        if (!is_in_line(view.wait) || spot == spots_.end() || spot->job != view.job.submission)
            continue;
        view.place = spot->place;
        view.queue_length = spot->queue_length;
        view.forecast = spot->forecast;
    }
}

void Forecaster::add(State& state, std::vector<JobView>& views, Instant now, bool is_last) {
    constexpr int kMostExplained = 200;
    if (std::ranges::none_of(
            views, [](const JobView& view) { return view.job.state == JobState::pending; }))
        return;
    catch_up(state, now);
    const scheduler::Situation situation = situation_of(state, now);
    for (JobView& view : views) {
        if (view.job.state != JobState::pending) continue;
        const auto candidates = state.schedule.backlog.of(view.job.submission);
        if (!candidates.empty())
            view.priority = priority_of(state, situation, candidates[0], view.spec());
        if (!explains_ || explained_++ >= kMostExplained) continue;
        Explanation explanation{view};
        find_reasons(state, explanation, now);
        view.reasons = explanation.view.reasons;
    }
    if (forecasts_) add_places(state, situation, views, is_last);
}

std::optional<Allocation> would_start(State& state, const Submission& submission, Instant now) {
    Schedule& schedule = state.schedule;
    const Supposition supposed(state, submission);
    std::vector<scheduler::Candidate> offered = supposed.candidates();
    scheduler::Situation situation = situation_of(state, now);
    // Only if it gives up a booking can any other come to fit.
    if (std::erase_if(situation.bookings, [&](const scheduler::Booking& booking) {
            return booking.job == submission.id;
        }) > 0) {
        std::ranges::copy_if(
            schedule.backlog.candidates(), std::back_inserter(offered),
            [&](const scheduler::Candidate& other) { return other.job != submission.id; });
    } else {
        for (const scheduler::Booking& booking : situation.bookings)
            std::ranges::copy(schedule.backlog.of(booking.job), std::back_inserter(offered));
    }
    scheduler::Calendar calendar = schedule.calendar;
    for (scheduler::StartDecision& start :
         scheduler::make_plan(offered, schedule.backlog, calendar, std::move(situation),
                              kMostTrialStarts)
             .starts) {
        if (start.candidate.job == submission.id) return std::move(start.allocation);
    }
    return std::nullopt;
}

std::optional<Forecast> forecast_for(State& state, const Submission& submission, Instant now) {
    dispatch(state, now);
    const Schedule& schedule = state.schedule;
    std::optional<Forecast> found;
    if (const auto allocation = would_start(state, submission, now)) {
        found = {now, nodes_of(*allocation)};
    } else {
        const Supposition supposed(state, submission);
        std::vector<scheduler::Candidate> offered = supposed.candidates();
        std::ranges::copy(schedule.backlog.candidates(), std::back_inserter(offered));
        const auto order =
            scheduler::queue_order(offered, schedule.backlog, situation_of(state, now));
        const auto own = std::ranges::find(order, submission.id, &scheduler::Candidate::job);
        if (own != order.end()) {
            scheduler::forecast({order.begin(), own + 1}, schedule.backlog, schedule.calendar, now,
                                [&](const scheduler::Candidate&, std::optional<Forecast> start) {
                                    found = std::move(start);
                                });
        }
    }
    if (found) found->start = std::max(found->start, submission.spec.not_before.value_or(now));
    return found;
}

Explanation explain(State& state, const Caller& caller, const JobRef& ref, Instant now) {
    dispatch(state, now);
    std::vector<JobView> tasks = list_jobs(state, {.jobs = {ref}});
    if (tasks.empty()) fail(no_such_job(ref));
    // Of an array, a task that failed, or else one that waits.
    tasks = {*std::ranges::max_element(tasks, {}, [](const JobView& task) {
        const JobState stage = task.job.state;
        return std::pair(
            task.job.finished() && stage != JobState::completed && stage != JobState::cancelled,
            stage == JobState::pending);
    })};
    Forecaster({.forecast = true}).add(state, tasks, now);
    Explanation explanation{tasks[0]};
    const Submission& submission = *tasks[0].submission;
    if (tasks[0].job.state == JobState::pending) {
        find_reasons(state, explanation, now);
        if (state.tasks_to_start(state.entries.at(submission.id)) > 0 &&
            (submission.owner.uid == caller.user.uid || is_operator(state, caller)))
            explanation.remedies = find_remedies(state, caller, submission, now);
    }
    tasks = {explanation.view};
    hide_private_parts(state, caller, tasks);
    explanation.view = tasks[0];
    return explanation;
}

}  // namespace berth::controller
