#include "audit.h"

#include <algorithm>
#include <set>
#include "base/units.h"

namespace berth::faults {
namespace {

void audit_job(const JobView& view, const Witness& witness) {
    const Job& job = view.job;
    const std::string name = job.ref().text();
    const int runs = witness.runs_of(job);
    const bool is_forbidden = view.spec().requeue == false && job.restarts > 0;
    if (runs > 1 + job.restarts || is_forbidden)
        throw BrokenPromise{formatted("job {} ran twice unasked", name)};
    // No simulated job has a fault of its own that keeps it from starting.
    if (job.state == JobState::failed &&
        (runs == 0 || job.outcome.value_or(Outcome{}).cause == Cause::launch_failed))
        throw BrokenPromise{formatted("job {} failed for a node's fault", name)};
    if (job.state == JobState::completed && !witness.has_succeeded(job))
        throw BrokenPromise{formatted("job {} completed without succeeding", name)};
    if (to_number(view.submission->owner.name))
        throw BrokenPromise{formatted("job {} was accepted without its owner's name", name)};
}

void audit_submission(const SubmitRequest& request, JobId id, const std::vector<JobView>& tasks) {
    int count = 0;
    for (const JobView& task : tasks) {
        if (task.spec().name == request.key) count += task.job.size();
    }
    if (count != std::max(request.spec.array.size(), 1))
        throw BrokenPromise{formatted("acknowledged job {} is lost", id)};
}

void audit_command(Store& store, const Workload& workload, const Command& command) {
    const JobId id = command.acknowledged;
    const std::vector<JobView> tasks = store.family(id);
    if (const auto* submission = std::get_if<SubmitRequest>(&command.request)) {
        audit_submission(*submission, id, tasks);
    } else if (const auto* action = std::get_if<ActRequest>(&command.request)) {
        const auto is_cancelled = [](const JobView& task) {
            return task.job.state == JobState::cancelled;
        };
        if (action->verb == Verb::cancel && !workload.was_asked_to_requeue(id) &&
            std::ranges::none_of(tasks, is_cancelled))
            throw BrokenPromise{formatted("the acknowledged cancellation of job {} is lost", id)};
    } else if (const auto* change = std::get_if<ChangeRequest>(&command.request)) {
        // A change to an array's running tasks holds only for their present run.
        const bool is_lost = tasks.empty() || (tasks[0].spec().array.empty() &&
                                               tasks[0].spec().comment != change->change.comment);
        if (is_lost)
            throw BrokenPromise{formatted("the acknowledged change of job {} is lost", id)};
    }
}

}  // namespace

void audit_durations(Store& store, Millis elapsed) {
    for (JobId id = 1; id <= store.last_id(); ++id) {
        const auto view = store.job(id);
        if (view && view->job.state == JobState::completed && view->job.elapsed({}) > elapsed)
            throw BrokenPromise{formatted("job {} was billed for a step of the date", id)};
    }
}

void audit(Store& store, const Workload& workload, const Witness& witness) {
    std::set<std::string> names;
    std::int64_t jobs_billed = 0;
    for (const Charge& charge : store.charges({}, Instant::max())) jobs_billed += charge.jobs;

    std::int64_t jobs_placed = 0;
    std::set<JobId> submissions;
    for (const Ending& ending :
         store.endings({}, {.at = Instant::max()}, static_cast<int>(store.last_id())))
        submissions.insert(ending.submission);
    for (const JobId submission : submissions) {
        const auto tasks = store.family(submission);
        for (const JobView& task : tasks) {
            audit_job(task, witness);
            if (task.job.attempt.number > 0) jobs_placed += task.job.size();
        }
        if (names.contains(tasks.front().spec().name))
            throw BrokenPromise{formatted("job {} was queued twice", submission)};
        names.insert(tasks.front().spec().name);
    }
    if (jobs_billed > jobs_placed) throw BrokenPromise{"a job was billed twice"};

    for (const Command& command : workload.commands()) {
        if (command.acknowledged != 0) audit_command(store, workload, command);
    }
}

}  // namespace berth::faults
