#include "model/runs.h"

#include "model/repeats.h"

namespace berth {
namespace {

Allocation without_details(Allocation allocation) {
    for (NodeAllocation& held : allocation) {
        held.threads.clear();
        for (Gpu& gpu : held.gpus) gpu = {.uuid = gpu.uuid, .model = gpu.model, .index = gpu.index};
    }
    return allocation;
}

// A job's record is written whole at each change, so it must not grow without bound.
void drop_oldest(std::vector<Run>& runs) {
    constexpr std::size_t kAlwaysKept = 10;
    constexpr std::size_t kMostNodesInAll = 1000;
    std::size_t nodes = 0;
    for (const Run& run : runs) nodes += run.allocation.size();
    while (runs.size() > kAlwaysKept && nodes > kMostNodesInAll) {
        nodes -= runs.front().allocation.size();
        runs.erase(runs.begin());
    }
}

}  // namespace

void keep_run(Job& job, const Outcome& outcome, JobState state) {
    std::optional<Logs> logs = logs_so_far(job);
    if (!job.earlier_runs.empty()) job.earlier_runs.back().logs.reset();

    job.earlier_runs.push_back({.started = job.attempt.started.value_or(outcome.at),
                                .allocation = without_details(job.attempt.allocation),
                                .outcome = outcome,
                                .state = state,
                                .was_preempted = job.attempt.give_way_at.has_value(),
                                .number = job.attempt.number,
                                .steps = job.attempt.steps,
                                .logs = std::move(logs)});
    drop_oldest(job.earlier_runs);
}

JobView view_of_run(const JobView& view, const Run& run) {
    JobView past{.job = {.id = view.job.id,
                         .submission = view.job.submission,
                         .tasks = view.job.tasks,
                         .state = run.was_preempted ? JobState::failed : run.state,
                         .attempt = {.number = run.number,
                                     .allocation = run.allocation,
                                     .started = run.started,
                                     .steps = run.steps},
                         .outcome = run.outcome},
                 .submission = view.submission,
                 .restricted = view.restricted};
    if (run.was_preempted) past.job.attempt.give_way_at = run.outcome.at;
    return past;
}

std::vector<JobView> with_earlier_runs(std::vector<JobView> jobs) {
    std::vector<JobView> all;
    for (JobView& view : jobs) {
        for (const Run& run : view.job.earlier_runs) all.push_back(view_of_run(view, run));
        all.push_back(std::move(view));
    }
    return all;
}

std::string_view ending_of(const Run& run) {
    if (run.was_preempted) return "preempted";
    return run.outcome.cause == Cause::requeued ? "requeued" : name_of(run.state);
}

}  // namespace berth
