#include "controller/core/explain_cursor.h"

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

// How many tasks of the same pending job are to start before this one.
int tasks_ahead_of(const State& state, const JobView& task) {
    const IndexSet& all = state.job(task.job.id).tasks;
    if (task.job.tasks.empty() || task.job.tasks.first() == all.first()) return 0;
    const IndexSet below{{{.first = 0, .last = task.job.tasks.first() - 1}}};
    return all.shared_with(below).size();
}

// Empty if the forecast does not place that many of the job's tasks.
std::optional<Forecast> start_of_later_task(const PlaceFinder& finder, JobId job, int tasks_ahead) {
    for (const scheduler::PlacedTask& placed : finder.placed_tasks()) {
        if (placed.job != job) continue;
        if (tasks_ahead == 0)
            return Forecast{placed.opening.start, nodes_of(placed.opening.allocation)};
        --tasks_ahead;
    }
    return std::nullopt;
}

}  // namespace

void keep_more_telling(std::optional<JobView>& chosen, JobView task) {
    const auto rank = [](const Job& job) {
        const bool has_failed =
            job.finished() && job.state != JobState::completed && job.state != JobState::cancelled;
        return std::pair(has_failed, job.state == JobState::pending);
    };
    if (!chosen || rank(task.job) > rank(chosen->job)) chosen = std::move(task);
}

std::optional<Explanation> ExplainCursor::go_on(State& state, Instant now) {
    // The task may start now.
    if (!has_dispatched_) dispatch(state, now);
    has_dispatched_ = has_dispatched_ || !state.schedule().is_being_rebuilt();
    state.schedule().catch_up(now);
    if (!has_dispatched_ || state.schedule().is_behind()) return std::nullopt;

    std::vector<JobView> tasks = first_jobs(state, task_);
    if (tasks.empty()) fail(no_such_job(task_));
    tasks.resize(1);
    JobView& task = tasks[0];
    const bool has_place = is_in_line(task.wait);
    Forecaster({.forecast = !has_place}).add(state, tasks, now);
    const bool has_more_places = has_place && go_on_with_place(state, task, now);
    if (has_more_places) return std::nullopt;

    Explanation explanation{task};
    if (may_offer_remedies(state, task)) {
        if (!remedies_) remedies_.emplace(task.submission);
        const bool has_more = remedies_->go_on(state, caller_, now);
        if (has_more) return std::nullopt;
        explanation.remedies = remedies_->take_remedies();
    }
    if (task.job.state == JobState::pending) find_reasons(state, explanation, now);

    task = explanation.view;
    hide_private_parts(state, caller_, tasks);
    explanation.view = task;
    return explanation;
}

// Gives a task that is in line its place and its start. An array's place is that of its next task,
// and a later task gets a start of its own. Returns whether there is more to do.
bool ExplainCursor::go_on_with_place(State& state, JobView& task, Instant now) {
    const int tasks_ahead = tasks_ahead_of(state, task);
    if (known_ && tasks_ahead == 0) {
        put_in_place(task, *known_);
        return false;
    }

    const JobId id = id_in_backlog(state, task);
    if (!places_) places_.emplace(std::set{id});
    const bool has_more = places_->go_on(state.schedule(), now);
    if (has_more) return true;

    if (const QueuePlace* place = places_->find(id)) put_in_place(task, *place);
    if (tasks_ahead == 0) return false;
    task.forecast = start_of_later_task(*places_, id, tasks_ahead);
    task.likely_start.reset();
    return false;
}

// A remedy changes the whole array, which would undo what has been done to single tasks.
bool ExplainCursor::may_offer_remedies(const State& state, const JobView& task) const {
    if (task.job.state != JobState::pending) return false;
    const Entry& entry = state.entry(task.job.submission);
    return entry.with_own_request.empty() && state.tasks_to_start(entry) > 0 &&
           (task.submission->owner.uid == caller_.user.uid || is_operator(state, caller_));
}

Explanation explain(State& state, const Caller& caller, const JobView& task, Instant now,
                    const std::optional<QueuePlace>& known) {
    ExplainCursor cursor(caller, task.job.ref(), known);
    std::optional<Explanation> explanation;
    while (!explanation) explanation = cursor.go_on(state, now);
    return std::move(*explanation);
}

}  // namespace berth::controller
