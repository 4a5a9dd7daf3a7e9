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

void put_in_place(JobView& view, const QueuePlace& place) {
    view.place = place.place;
    view.queue_length = place.queue_length;
    view.forecast = place.forecast;
    view.likely_start = place.likely_start;
}

// A listing may have read the job some events ago.
bool is_still_pending(const State& state, const JobView& view) {
    const auto job = state.jobs().find(view.job.id);
    return view.job.state == JobState::pending && job != state.jobs().end() &&
           job->second.state == JobState::pending;
}

JobId id_in_backlog(const State& state, const JobView& view) {
    return is_still_pending(state, view) ? backlog_id_of(state.job(view.job.id))
                                         : view.job.submission;
}

// How many tasks of the same pending job are to start before this one.
int tasks_ahead_of(const State& state, const JobView& task) {
    const IndexSet& all = state.job(task.job.id).tasks;
    if (task.job.tasks.empty() || task.job.tasks.first() == all.first()) return 0;
    const IndexSet below{{{.first = 0, .last = task.job.tasks.first() - 1}}};
    return all.shared_with(below).size();
}

// Gives a task that is in line its place and its start. An array's place is that of its next task.
// A later task gets a start of its own, or none if the forecast does not place that many.
void place_task(State& state, JobView& task, Instant now, const std::optional<QueuePlace>& known) {
    const int tasks_ahead = tasks_ahead_of(state, task);
    if (known && tasks_ahead == 0) {
        put_in_place(task, *known);
        return;
    }

    const std::set<JobId> only{id_in_backlog(state, task)};
    std::optional<Forecast> own_start;
    int placed = 0;
    const auto take_slot = [&](const Candidate& candidate, const scheduler::Opening& opening,
                               Seconds) {
        if (!only.contains(candidate.job)) return;
        if (placed == tasks_ahead) own_start = {opening.start, nodes_of(opening.allocation)};
        ++placed;
    };
    const std::vector<QueuePlace> places =
        find_places(state.schedule(), state.schedule().situation(now), &only, take_slot);

    if (!places.empty()) put_in_place(task, places.front());
    if (tasks_ahead == 0) return;
    task.forecast = own_start;
    task.likely_start.reset();
}

// `places` are those of some of the jobs in `order`, in the same order.
void add_likely_starts(const Schedule& schedule, std::span<const Candidate* const> order,
                       Instant now, std::vector<QueuePlace>& places) {
    for (QueuePlace& place : places) {
        if (place.forecast) place.likely_start = place.forecast->start;
    }
    auto calendar = places.empty() ? std::nullopt : schedule.likely_calendar(now);
    if (!calendar) return;

    auto place = places.begin();
    const auto take = [&](const Candidate& candidate, const std::optional<Forecast>& likely) {
        if (place == places.end() || place->job != candidate.job) return;
        // With shorter jobs, one that is ahead may take a gap that this one had by the limits.
        if (likely)
            place->likely_start =
                std::min(likely->start, place->likely_start.value_or(likely->start));
        ++place;
    };
    scheduler::forecast(order, schedule.backlog(), std::move(*calendar), now, take, {},
                        scheduler::Lengths::estimates);
}

// While this lives, fair share counts a job that is not in the backlog as waiting.
class TrialJob {
public:
    TrialJob(Schedule& schedule, const Submission& submission)
        : schedule_(schedule), candidates_(schedule.candidates_for(submission, 1)) {
        schedule_.count_waiting(candidates_, 1);
    }
    TrialJob(const TrialJob&) = delete;
    TrialJob& operator=(const TrialJob&) = delete;
    ~TrialJob() { schedule_.count_waiting(candidates_, -1); }

    const std::vector<Candidate>& candidates() const { return candidates_; }

private:
    Schedule& schedule_;
    std::vector<Candidate> candidates_;
};

}  // namespace

bool is_in_line(Wait wait) {
    return wait == Wait::resources || wait == Wait::priority || wait == Wait::reserved;
}

std::optional<Instant> opening_time(const Job& job, const Entry& entry) {
    return std::max(entry.too_early ? entry.opens_at : std::nullopt, job.pause_until);
}

std::vector<QueuePlace> find_places(const Schedule& schedule, const scheduler::Situation& situation,
                                    const std::set<JobId>* only,
                                    const scheduler::TakeSlot& take_slot) {
    const scheduler::Backlog& backlog = schedule.backlog();
    const auto order = scheduler::queue_order(backlog.candidates(), backlog, situation);
    std::unordered_map<std::string_view, int> lengths;
    std::size_t needed = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
        ++lengths[backlog.scope_of(*order[i]).queue];
        if (only == nullptr || only->contains(order[i]->job)) needed = i + 1;
    }

    std::unordered_map<std::string_view, int> counts;
    std::vector<QueuePlace> places;
    places.reserve(only == nullptr ? needed : only->size());
    const auto take = [&](const Candidate& candidate, std::optional<Forecast> start) {
        const std::string_view queue = backlog.scope_of(candidate).queue;
        const int place = ++counts[queue];
        if (only != nullptr && !only->contains(candidate.job)) return;
        places.push_back({.job = candidate.job,
                          .place = place,
                          .queue_length = lengths[queue],
                          .forecast = std::move(start)});
    };
    scheduler::forecast(std::span(order).first(needed), backlog, schedule.calendar(), situation.now,
                        take, take_slot);
    add_likely_starts(schedule, std::span(order).first(needed), situation.now, places);
    return places;
}

void Forecaster::add_places(const State& state, const scheduler::Situation& situation,
                            std::vector<JobView>& page, bool is_last) {
    std::set<JobId> in_line;
    for (JobView& view : page) {
        if (view.wait == Wait::start_time && is_still_pending(state, view)) {
            const auto opens = opening_time(view.job, state.entry(view.job.submission));
            view.forecast = {opens.value_or(situation.now)};
        }
        if (is_in_line(view.wait)) in_line.insert(id_in_backlog(state, view));
    }

    if (!in_line.empty() && !has_places_) {
        places_ = find_places(state.schedule(), situation, is_last ? &in_line : nullptr);
        std::ranges::sort(places_, {}, &QueuePlace::job);
        has_places_ = true;
    }
    for (JobView& view : page) {
        const JobId id = id_in_backlog(state, view);
        const auto found = std::ranges::lower_bound(places_, id, {}, &QueuePlace::job);
        if (!is_in_line(view.wait) || found == places_.end() || found->job != id) continue;
        put_in_place(view, *found);
    }
}

void Forecaster::add(State& state, std::vector<JobView>& views, Instant now, bool is_last) {
    constexpr int kMostExplained = 200;
    if (std::ranges::none_of(
            views, [](const JobView& view) { return view.job.state == JobState::pending; }))
        return;
    state.schedule().catch_up(now);
    const scheduler::Situation situation = state.schedule().situation(now);
    for (JobView& view : views) {
        if (!is_still_pending(state, view)) continue;
        const auto candidates = state.schedule().backlog().of(id_in_backlog(state, view));
        if (!candidates.empty())
            view.priority = priority_of(state, situation, candidates[0], view.spec());

        if (!explains_ || explained_ >= kMostExplained) continue;
        ++explained_;
        Explanation explanation{view};
        find_reasons(state, explanation, now);
        view.reasons = explanation.view.reasons;
    }
    if (forecasts_) add_places(state, situation, views, is_last);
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

std::optional<Forecast> forecast_for(State& state, const Submission& submission, Instant now) {
    dispatch(state, now);
    const Schedule& schedule = state.schedule();
    std::optional<Forecast> found;
    if (const auto allocation = would_start(state, submission, now)) {
        found = {now, nodes_of(*allocation)};
    } else {
        const TrialJob trial(state.schedule(), submission);
        std::vector<Candidate> offered = trial.candidates();
        std::ranges::copy(schedule.backlog().candidates(), std::back_inserter(offered));
        const auto order =
            scheduler::queue_order(offered, schedule.backlog(), state.schedule().situation(now));
        const auto own = std::ranges::find(order, submission.id, &Candidate::job);
        if (own != order.end()) {
            scheduler::forecast(
                {order.begin(), own + 1}, schedule.backlog(), schedule.calendar(), now,
                [&](const Candidate&, std::optional<Forecast> start) { found = std::move(start); });
        }
    }
    if (found) found->start = std::max(found->start, submission.spec.not_before.value_or(now));
    return found;
}

void keep_more_telling(std::optional<JobView>& chosen, JobView task) {
    const auto rank = [](const Job& job) {
        const bool has_failed =
            job.finished() && job.state != JobState::completed && job.state != JobState::cancelled;
        return std::pair(has_failed, job.state == JobState::pending);
    };
    if (!chosen || rank(task.job) > rank(chosen->job)) chosen = std::move(task);
}

Explanation explain(State& state, const Caller& caller, const JobView& task, Instant now,
                    const std::optional<QueuePlace>& known) {
    // The task may start now, or have started since it was chosen.
    dispatch(state, now);
    std::vector<JobView> tasks = first_jobs(state, task.job.ref());
    if (tasks.empty()) fail(no_such_job(task.job.ref()));
    tasks.resize(1);
    const bool has_place = is_in_line(tasks[0].wait);
    Forecaster({.forecast = !has_place}).add(state, tasks, now);
    if (has_place) place_task(state, tasks[0], now, known);

    Explanation explanation{tasks[0]};
    const Submission& submission = *tasks[0].submission;
    if (tasks[0].job.state == JobState::pending) {
        find_reasons(state, explanation, now);
        // A remedy changes the whole array, which would undo what has been done to single tasks.
        const Entry& entry = state.entry(submission.id);
        if (entry.with_own_request.empty() && state.tasks_to_start(entry) > 0 &&
            (submission.owner.uid == caller.user.uid || is_operator(state, caller)))
            explanation.remedies = find_remedies(state, caller, submission, now);
    }

    tasks = {explanation.view};
    hide_private_parts(state, caller, tasks);
    explanation.view = tasks[0];
    return explanation;
}

}  // namespace berth::controller
