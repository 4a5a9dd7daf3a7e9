#include "controller/core/target_count.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace berth::controller {
namespace {

int tasks_at(Milestone milestone, const Tally& tally) {
    switch (milestone) {
    case Milestone::started: return tally.started;
    case Milestone::succeeded: return tally.succeeded;
    case Milestone::failed: return tally.failed;
    case Milestone::running: return tally.running;
    case Milestone::pending: return tally.total - tally.running - tally.ended - tally.held;
    case Milestone::held: return tally.held;
    default: return tally.ended;
    }
}

// Tasks pass through running, pending and held, so those counts may fall again.
bool may_fall(Milestone milestone) { return milestone >= Milestone::running; }

// The least count that is too many for the condition.
int too_many_for(const Condition& condition) {
    constexpr int kAllTasks = kMaxIndex + 1;
    return std::min(condition.at_most.value_or(kAllTasks), kAllTasks) + 1;
}

}  // namespace

TargetCount::Key TargetCount::key_of(const Condition& condition) {
    return {condition.job.id,
            condition.job.tasks.text(),
            condition.milestone,
            condition.least_code,
            condition.most_code,
            condition.pairwise,
            condition.delay > Seconds{0},
            condition.needs_a_run};
}

bool TargetCount::needs_only_a_tally(const Condition& condition) {
    return key_of(condition) ==
           key_of({.milestone = condition.milestone, .job = {.id = condition.job.id}});
}

void TargetCount::add(const IndexSet& tasks, const TaskStatus& status) {
    count(status, count_among(tasks));
    if (has_reached(status)) latest_start_ = std::max(latest_start_, status.start);
    if (!counted_.pairwise) return;
    if (has_reached(status)) std::ranges::copy(tasks.ranges, std::back_inserter(added_reached_));
    if (status.is_finished()) std::ranges::copy(tasks.ranges, std::back_inserter(added_ended_));
}

void TargetCount::finish_adding(const IndexSet& array) {
    partners_ = target().tasks.empty() ? array : array.shared_with(target().tasks);
    unreached_ = partners_.without_each(std::exchange(added_reached_, {}));
    unended_ = partners_.without_each(std::exchange(added_ended_, {}));
}

std::vector<Waiter> TargetCount::change(const IndexSet& tasks, const TaskStatus& before,
                                        const TaskStatus& after) {
    const int changed = count_among(tasks);
    if (changed == 0) return {};
    const int reached_before = reached();
    const int to_come_before = most_to_come();
    const Instant start_before = latest_start_;
    count(before, -changed);
    count(after, changed);
    if (has_reached(after)) latest_start_ = std::max(latest_start_, after.start);

    constexpr int kLeast = std::numeric_limits<int>::min();
    std::vector<Waiter> found;
    if (counted_.pairwise) {
        const bool has_turned = has_reached(before) != has_reached(after);
        const bool has_end_changed = before.is_finished() != after.is_finished();
        if (has_turned) set_membership(unreached_, tasks, !has_reached(after));
        if (has_end_changed) set_membership(unended_, tasks, !after.is_finished());
        if (has_turned || has_end_changed)
            find_waiters(kLeast, std::numeric_limits<int>::max(), found);
    }
    if (counted_.delay > Seconds{0} && latest_start_ != start_before)
        find_waiters(kLeast, reached(), found);
    find_waiters(reached_before, reached(), found);
    find_waiters(to_come_before, most_to_come(), found);
    return found;
}

void TargetCount::add_waiter(const Condition& condition, Waiter waiter) {
    waiters_.emplace(needed_by(condition), waiter);
    if (condition.at_most) waiters_.emplace(too_many_for(condition), waiter);
}

void TargetCount::remove_waiter(const Condition& condition, Waiter waiter) {
    waiters_.erase({needed_by(condition), waiter});
    if (condition.at_most) waiters_.erase({too_many_for(condition), waiter});
}

Truth TargetCount::judge(const Condition& condition) const {
    if (condition.needs_a_run && tally_.ended == tally_.total && have_run_ == 0) return Truth::no;

    const int needed = needed_by(condition);
    if (reached() >= needed && reached() < too_many_for(condition)) return Truth::yes;

    // Other tasks' partners may still come through.
    if (condition.pairwise) return tally_.ended < tally_.total ? Truth::undecided : Truth::no;
    if (reached() >= needed) return may_fall(condition.milestone) ? Truth::undecided : Truth::no;
    return most_to_come() < needed ? Truth::no : Truth::undecided;
}

IndexSet TargetCount::with_ready_partners(const IndexSet& tasks) const {
    return tasks.shared_with(partners_).without(unreached_);
}

IndexSet TargetCount::with_failed_partners(const IndexSet& tasks) const {
    return tasks.shared_with(unreached_).without(unended_);
}

// `tasks` are those of one job of the target.
int TargetCount::count_among(const IndexSet& tasks) const {
    if (target().tasks.empty()) return std::max(tasks.size(), 1);
    return tasks.shared_with(target().tasks).size();
}

void TargetCount::count(const TaskStatus& status, int tasks) {
    const int failed_before = tally_.failed;
    tally_.count(status, tasks);
    if (counted_.needs_a_run && status.is_finished() && status.has_run) have_run_ += tasks;
    if (status.exit_code < counted_.least_code || status.exit_code > counted_.most_code)
        tally_.failed = failed_before;
}

bool TargetCount::has_reached(const TaskStatus& status) const {
    Tally one;
    one.count(status, 1);
    if (status.exit_code < counted_.least_code || status.exit_code > counted_.most_code)
        one.failed = 0;
    return tasks_at(counted_.milestone, one) > 0;
}

int TargetCount::reached() const { return tasks_at(counted_.milestone, tally_); }

int TargetCount::most_to_come() const {
    const int open = tally_.total - tally_.ended;
    return may_fall(counted_.milestone) ? open : reached() + open;
}

// It never changes, since no array gains or loses tasks.
int TargetCount::needed_by(const Condition& condition) const {
    const bool one_is_enough = condition.milestone == Milestone::failed && !condition.pairwise;
    return condition.at_least.value_or(one_is_enough ? 1 : tally_.total);
}

void TargetCount::set_membership(IndexSet& set, const IndexSet& tasks, bool are_members) const {
    if (are_members) {
        set = partners_.without(partners_.without(set).without(tasks));
    } else {
        set.remove(tasks);
    }
}

// Adds the waiters whose numbers one of the two counts has reached, and the other has not.
void TargetCount::find_waiters(int one_count, int other_count, std::vector<Waiter>& found) const {
    if (one_count == other_count) return;
    const int most = std::max(one_count, other_count);
    for (auto next = waiters_.lower_bound({std::min(one_count, other_count) + 1, Waiter{}});
         next != waiters_.end() && next->first <= most; ++next) {
        found.push_back(next->second);
    }
}

}  // namespace berth::controller
