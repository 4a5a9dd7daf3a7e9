// Follows the jobs that wait for other jobs.
//
//   a job is saved --> TargetCount::change() --> DependencyProgress::set_verdict() --> reconsider()
//                      each count of its tasks   each condition that this turns        its entry
//
// No step grows with the size of the target array, with the jobs that wait for it, or with the
// conditions of one dependency.
#include <algorithm>
#include <utility>

#include "controller/core/dependencies.h"
#include "controller/core/state.h"

namespace berth::controller {

// Follows the entry's dependency, in the place of any that it had.
void State::start_waiting(Entry& entry) {
    const JobId id = entry.id();
    // The old counts stay until the new conditions have had the chance to take them over.
    const auto old = std::exchange(entry.progress, nullptr);
    if (old) leave_counts(id, *old);

    if (!entry.spec().dependency.empty()) {
        auto progress = std::make_unique<DependencyProgress>(entry.submission.whole());
        for (std::size_t i = 0; i < progress->leaves().size(); ++i) {
            const Condition& condition = *progress->leaves()[i].condition;
            if (has_target(condition)) {
                TargetCount& count = count_for(condition);
                count.add_waiter(condition, {.entry = id, .condition = i});
                progress->set_count(i, count);
                if (condition.job.id > id) waiting_for_later_.insert(id);
            }
            progress->set_verdict(i, judge(entry, progress->leaves()[i]));
        }
        entry.progress = std::move(progress);
    }

    if (old) drop_unused_counts(*old);
    reconsider(entry, old || entry.progress);
}

void State::stop_waiting(Entry& entry) {
    const auto old = std::exchange(entry.progress, nullptr);
    if (!old) return;
    leave_counts(entry.id(), *old);
    drop_unused_counts(*old);
}

void State::leave_counts(JobId id, const DependencyProgress& progress) {
    waiting_for_later_.erase(id);
    for (std::size_t i = 0; i < progress.leaves().size(); ++i) {
        const DependencyProgress::Leaf& leaf = progress.leaves()[i];
        if (leaf.count != nullptr)
            leaf.count->remove_waiter(*leaf.condition, {.entry = id, .condition = i});
    }
}

void State::drop_unused_counts(const DependencyProgress& progress) {
    // Several conditions may share a count, so all are looked at before any count is destroyed.
    std::map<TargetCount*, const Condition*> unused;
    for (const DependencyProgress::Leaf& leaf : progress.leaves()) {
        if (leaf.count != nullptr && !leaf.count->has_waiters())
            unused.emplace(leaf.count, leaf.condition);
    }

    for (const auto& [count, condition] : unused) {
        const auto of_target = counts_by_target_.find(condition->job.id);
        of_target->second.erase(condition->job.tasks, count);
        if (of_target->second.empty()) counts_by_target_.erase(of_target);
        counts_.erase(TargetCount::key_of(*condition));
    }
}

TargetCount& State::count_for(const Condition& condition) {
    TargetCount::Key key = TargetCount::key_of(condition);
    if (const auto found = counts_.find(key); found != counts_.end()) return found->second;

    TargetCount& count = counts_.emplace(std::move(key), count_so_far(condition)).first->second;
    counts_by_target_[condition.job.id].insert(condition.job.tasks, &count);
    return count;
}

// Empty if the submission's jobs would have to be read.
std::optional<Tally> State::ready_tally_of(JobId submission) {
    if (const auto open = entries_.find(submission); open != entries_.end())
        return open->second.tally;
    const auto finished = find_submission(submission);
    return finished ? Tally::stored_in(*finished) : std::nullopt;
}

TargetCount State::count_so_far(const Condition& condition) {
    const JobRef& target = condition.job;
    if (TargetCount::needs_only_a_tally(condition)) {
        if (const auto tally = ready_tally_of(target.id)) return TargetCount(condition, *tally);
    }

    TargetCount count(condition);
    const auto add = [&](const IndexSet& tasks, TaskStatus status) {
        // If the date has been stepped back, a job that has ended may seem not to have started yet.
        status.start = std::min(status.start, latest_date_);
        count.add(tasks, status);
    };
    for (const JobId id : jobs_named(target)) add(job(id).tasks, TaskStatus::of(job(id)));
    each_finished(target, add);
    if (condition.pairwise) {
        const auto submission = find_submission(target.id);
        count.finish_adding(submission ? submission->spec.array : IndexSet{});
    }
    return count;
}

// `before` is how the job's tasks stood until now.
void State::tell_dependents(const Job& job, const TaskStatus& before) {
    const auto of_target = counts_by_target_.find(job.submission);
    TaskStatus after = TaskStatus::of(job);
    if (of_target == counts_by_target_.end() || before == after) return;
    // As in count_so_far(): the job's first start may predate a step back of the date.
    after.start = std::min(after.start, latest_date_);

    // Every count is brought up to date first, so that no entry is judged by half of the change.
    std::vector<Waiter> waiters;
    for (TargetCount* count : of_target->second.near(job.tasks))
        std::ranges::copy(count->change(job.tasks, before, after), std::back_inserter(waiters));
    for (const Waiter waiter : waiters) judge_again(waiter, job.tasks);
}

void State::judge_again(Waiter waiter, const IndexSet& changed_tasks) {
    Entry& entry = entries_.at(waiter.entry);
    const DependencyProgress::Leaf& leaf = entry.progress->leaves().at(waiter.condition);
    const Truth before = leaf.verdict;
    entry.progress->set_verdict(waiter.condition, judge(entry, leaf));

    const bool is_pairwise = leaf.condition->pairwise;
    if (is_pairwise) {
        for (const JobId id : entry.by_task.near(changed_tasks)) update_startable(entry, job(id));
    }
    reconsider(entry, is_pairwise && leaf.verdict != before);
}

void State::judge_singleton(Entry& entry) {
    if (!entry.progress) return;
    DependencyProgress& progress = *entry.progress;
    if (progress.singletons().empty()) return;
    const DependencyProgress::Leaf& first = progress.leaves()[progress.singletons().front()];
    const Truth verdict = judge(entry, first);
    if (verdict == first.verdict) return;

    for (const std::size_t leaf : progress.singletons()) progress.set_verdict(leaf, verdict);
    reconsider(entry, false);
}

// Draws the consequences of the entry's verdicts. With `every_job`, they may have changed for any
// of its jobs.
void State::reconsider(Entry& entry, bool every_job) {
    const bool was_hopeless = entry.dependency == Truth::no;
    std::optional<Instant> opening = entry.spec().not_before;
    entry.dependency = Truth::yes;
    if (entry.progress) {
        entry.dependency = entry.progress->truth();
        opening = std::max(opening, entry.progress->last_delay_ends());
    }

    const bool has_turned = was_hopeless != (entry.dependency == Truth::no);
    if (every_job || (has_turned && entry.spec().cancel_if_hopeless)) {
        for (const JobId id : entry.unfinished) update_startable(entry, job(id));
    }
    set_opening(entry, opening);
    update_readiness(entry);
}

Truth State::judge(const Entry& entry, const DependencyProgress::Leaf& leaf) const {
    if (leaf.count != nullptr) return leaf.count->judge(*leaf.condition);
    if (leaf.condition->milestone == Milestone::appointed) return Truth::undecided;

    const Namesakes& same_name = namesakes_.at({entry.submission->owner.uid, entry.spec().name});
    // A newer namesake may be running, if this entry was requeued or renamed.
    const bool is_next =
        *same_name.entries.begin() == entry.id() && same_name.running == entry.tally.running;
    return is_next ? Truth::yes : Truth::undecided;
}

State::Namesakes& State::namesakes_of(const Entry& entry) {
    const BriefJob& brief = entry.submission.outline().brief;
    return namesakes_[{brief.owner.uid, brief.name}];
}

void State::join_namesakes(const Entry& entry) {
    Namesakes& same_name = namesakes_of(entry);
    const JobId oldest = same_name.entries.empty() ? 0 : *same_name.entries.begin();
    same_name.entries.insert(entry.id());
    same_name.running += entry.tally.running;
    // The entry that was the oldest until now may have to wait again.
    if (oldest != 0) judge_singleton(entries_.at(oldest));
}

void State::leave_namesakes(const Entry& entry) {
    Namesakes& same_name = namesakes_of(entry);
    same_name.entries.erase(entry.id());
    same_name.running -= entry.tally.running;
    if (same_name.entries.empty()) {
        namesakes_.erase({entry.submission->owner.uid, entry.spec().name});
    } else {
        judge_singleton(entries_.at(*same_name.entries.begin()));
    }
}

const IdSet& State::namesakes(uid_t owner, const std::string& name) const {
    static const IdSet kNone;
    const auto found = namesakes_.find({owner, name});
    return found == namesakes_.end() ? kNone : found->second.entries;
}

std::set<JobId> State::jobs_depended_on() const {
    std::set<JobId> targets;
    for (const auto& [id, counts] : counts_by_target_) targets.insert(targets.end(), id);
    return targets;
}

std::optional<JobId> State::first_to_wait_for_a_later_job() const {
    if (waiting_for_later_.empty()) return std::nullopt;
    return *waiting_for_later_.begin();
}

}  // namespace berth::controller
