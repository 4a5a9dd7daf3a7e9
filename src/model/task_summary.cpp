#include "model/task_summary.h"

#include <algorithm>

#include "model/job_query.h"

namespace berth {

int TaskSummary::total() const {
    int sum = 0;
    for (const TaskCount& count : counts) sum += count.tasks;
    return sum;
}

std::tuple<bool, bool, bool, bool> rank_in_array(const Job& job) {
    return {job.on_node(), !job.finished(), job.state != JobState::completed,
            job.attempt.started.has_value()};
}

void TaskCounter::add(const JobView& view) {
    const Job& job = view.job;
    if (!leader_ || rank_in_array(job) > rank_in_array(leader_->job)) leader_ = view;

    const std::string word = state_word(job);
    const auto [count, is_new] = counts_.try_emplace(word);
    if (is_new) count->second = {.word = word, .state = job.state};
    count->second.tasks += job.size();
    if (!has_failed(job) || job.tasks.empty()) return;

    const Outcome outcome = job.outcome.value_or(Outcome{});
    const EndingKey ending{job.state, outcome.cause, outcome.reason, outcome.status.shell_code()};
    std::ranges::copy(job.tasks.list(), std::back_inserter(failures_[ending]));
}

std::optional<TaskSummary> TaskCounter::summary() const {
    if (!leader_) return std::nullopt;

    TaskSummary summary{.leader = *leader_};
    for (const auto& [word, count] : counts_) summary.counts.push_back(count);
    for (const auto& [ending, indices] : failures_)
        summary.failures.push_back(IndexSet::of_any(indices));
    return summary;
}

TaskSummary TaskCounter::summary_of(const JobRef& job) const {
    std::optional<TaskSummary> found = summary();
    if (!found) fail(no_such_job(job));
    return std::move(*found);
}

}  // namespace berth
