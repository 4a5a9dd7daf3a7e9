#include "controller/core/finished_tasks.h"

#include <algorithm>

namespace berth::controller {
namespace {

// At most about 40 MB.
constexpr std::size_t kMostCached = 400'000;

// A query costs as much as reading this many tasks, so ranges that are nearer are read as one.
std::vector<IndexRange> joined(std::vector<IndexRange> ranges) {
    constexpr int kShortGap = 8;
    std::ranges::sort(ranges, {}, &IndexRange::first);
    std::vector<IndexRange> spans;
    for (const IndexRange& range : ranges) {
        if (spans.empty() || range.first - spans.back().last > kShortGap) {
            spans.push_back({.first = range.first, .last = range.last});
        } else {
            spans.back().last = std::max(spans.back().last, range.last);
        }
    }
    return spans;
}

}  // namespace

void each_single_task(Ledger& ledger, JobId submission, std::vector<IndexRange> ranges,
                      const VisitStored& visit, const std::function<bool()>& has_enough) {
    constexpr int kPage = 2000;
    for (IndexRange left : joined(std::move(ranges))) {
        while (left.first <= left.last) {
            if (has_enough && has_enough()) return;
            const TaskBatch page = ledger.single_tasks(submission, left, Instant{}, kPage);
            for (const JobView& view : page.jobs) visit(view);
            left.first = page.last_read.value_or(left.last) + 1;
        }
    }
}

void each_stored_job(Ledger& ledger, JobId submission, const VisitStored& visit) {
    for (const JobView& view : ledger.undivided_jobs(submission)) visit(view);
    each_single_task(ledger, submission, {kAllIndices}, visit);
}

void FinishedTasks::each(const JobRef& ref, const Visit& visit) {
    each_single_task(ledger_, ref.id,
                     ref.tasks.empty() ? std::vector{kAllIndices} : ref.tasks.ranges,
                     [&](const JobView& view) {
                         const Job& job = view.job;
                         if (job.finished() && job.matches(ref))
                             visit(job.tasks, TaskStatus::of(job));
                     });

    const Records& records = records_of(ref.id);
    for (const JobId id : records.by_task.near(ref.tasks)) {
        const Record& record = records.by_id.at(id);
        if (ref.tasks.empty() || !record.tasks.shared_with(ref.tasks).empty())
            visit(record.tasks, record.status);
    }
}

void FinishedTasks::note(const Job& job) {
    const auto found = submissions_.find(job.submission);
    if (found == submissions_.end()) return;
    Records& records = found->second;
    if (const auto old = records.by_id.extract(job.id))
        records.by_task.erase(old.mapped().tasks, job.id);
    if (job.finished() && job.tasks.size() != 1) add(records, job);
    if (size_ > size_read_ + kMostCached) clear();
}

const FinishedTasks::Records& FinishedTasks::records_of(JobId submission) {
    if (const auto found = submissions_.find(submission); found != submissions_.end())
        return found->second;
    if (size_ > kMostCached) clear();

    Records records;
    for (const JobView& view : ledger_.undivided_jobs(submission)) {
        if (view.job.finished()) add(records, view.job);
    }
    ++size_;
    size_read_ = size_;
    return submissions_.emplace(submission, std::move(records)).first->second;
}

void FinishedTasks::add(Records& records, const Job& job) {
    records.by_id.emplace(job.id, Record{.tasks = job.tasks, .status = TaskStatus::of(job)});
    records.by_task.insert(job.tasks, job.id);
    size_ += 1 + job.tasks.ranges.size();
}

void FinishedTasks::clear() {
    submissions_.clear();
    size_ = 0;
    size_read_ = 0;
}

}  // namespace berth::controller
