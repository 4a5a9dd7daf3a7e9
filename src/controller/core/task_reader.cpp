#include "controller/core/task_reader.h"

#include <algorithm>

namespace berth::controller {
namespace {

constexpr int kTasksInBatch = 256;

// Memory knows more of an unfinished job than the ledger does: why it waits, and its logs.
JobView current(const State& state, JobView stored) {
    if (stored.job.finished()) return with_own_submission(std::move(stored));
    return state.view(state.job(stored.job.id));
}

int first_task_of(const JobView& view) {
    return view.job.tasks.empty() ? 0 : view.job.tasks.first();
}

JobView take_front(std::deque<JobView>& views) {
    JobView first = std::move(views.front());
    views.pop_front();
    return first;
}

}  // namespace

TaskReader::TaskReader(State& state, JobId submission, IndexSet tasks, Instant since)
    : submission_(submission), since_(since), last_id_(state.last_id()) {
    bool is_plain = false;
    for (JobView& stored : state.ledger().undivided_jobs(submission)) {
        is_plain = stored.job.tasks.empty();
        set_ids_.insert(stored.job.id);
        if (stored.job.outcome && stored.job.outcome->at < since) continue;

        JobView view = current(state, std::move(stored));
        if (!tasks.empty()) view.job.tasks = view.job.tasks.shared_with(tasks);
        if (tasks.empty() || !view.job.tasks.empty()) sets_.push_back(std::move(view));
    }
    std::ranges::sort(sets_, {}, first_task_of);

    if (is_plain) return;
    if (tasks.empty()) tasks.ranges = {{.first = 0, .last = kMaxIndex}};
    unread_.assign(tasks.ranges.begin(), tasks.ranges.end());
}

int TaskReader::read_batch(State& state) {
    IndexRange& range = unread_.front();
    TaskBatch batch = state.ledger().single_tasks(submission_, range, since_, kTasksInBatch);
    const bool has_more = batch.last_read && *batch.last_read < range.last;
    if (has_more) {
        range.first = *batch.last_read + range.step;
    } else {
        unread_.pop_front();
    }

    for (JobView& stored : batch.jobs) {
        const bool has_split_off = stored.job.id > last_id_ || set_ids_.contains(stored.job.id);
        if (!has_split_off) singles_.push_back(current(state, std::move(stored)));
    }
    return batch.last_read ? kTasksInBatch : 1 + static_cast<int>(batch.jobs.size());
}

std::optional<JobView> TaskReader::take() {
    if (singles_.empty() && sets_.empty()) return std::nullopt;
    const bool is_set_next =
        singles_.empty() ||
        (!sets_.empty() && first_task_of(sets_.front()) < first_task_of(singles_.front()));
    return take_front(is_set_next ? sets_ : singles_);
}

}  // namespace berth::controller
