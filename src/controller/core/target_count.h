// A running count of the tasks that a condition of a dependency names.
//
// All the conditions that count the same tasks in the same way share one TargetCount, whichever
// jobs they belong to. A verdict turns only when a count crosses the number that its condition
// needs, so the conditions are filed by that number, and a change finds just those that it turns.
// The end of one task therefore costs the same however many jobs wait for its array.
#pragma once

#include <compare>
#include <set>
#include <tuple>
#include <vector>

#include "controller/core/tally.h"

namespace berth::controller {

// One condition of one entry's dependency.
struct Waiter {
    JobId entry = 0;
    std::size_t condition = 0;  // its position among the dependency's leaves

    friend auto operator<=>(const Waiter&, const Waiter&) = default;
};

class TargetCount {
public:
    // Equal for conditions that can share a count. It starts with the target's id.
    using Key = std::tuple<JobId, std::string, Milestone, int, int, bool, bool, bool>;
    static Key key_of(const Condition& condition);
    // Whether the tally of the condition's whole target is all that the count needs.
    static bool needs_only_a_tally(const Condition& condition);

    explicit TargetCount(Condition condition, const Tally& tally = {})
        : counted_(std::move(condition)), tally_(tally) {}

    // Setting up: add() each of the target's jobs, and then call finish_adding().
    void add(const IndexSet& tasks, const TaskStatus& status);
    // `array` is all the target's tasks, and is needed only for a pairwise condition.
    void finish_adding(const IndexSet& array);

    // Counts a change in one job of the target. Returns the conditions to judge again.
    std::vector<Waiter> change(const IndexSet& tasks, const TaskStatus& before,
                               const TaskStatus& after);

    void add_waiter(const Condition& condition, Waiter waiter);
    void remove_waiter(const Condition& condition, Waiter waiter);
    bool has_waiters() const { return !waiters_.empty(); }

    const JobRef& target() const { return counted_.job; }
    const Tally& tally() const { return tally_; }
    Truth judge(const Condition& condition) const;
    Instant latest_start() const { return latest_start_; }

    // For a pairwise condition. A task's partner is the target's task with the same index.
    // Those of `tasks` whose partners have reached the milestone.
    IndexSet with_ready_partners(const IndexSet& tasks) const;
    // Those of `tasks` whose partners have ended without reaching it.
    IndexSet with_failed_partners(const IndexSet& tasks) const;

private:
    int count_among(const IndexSet& tasks) const;
    void count(const TaskStatus& status, int tasks);
    bool has_reached(const TaskStatus& status) const;
    int reached() const;
    int most_to_come() const;
    int needed_by(const Condition& condition) const;
    void set_membership(IndexSet& set, const IndexSet& tasks, bool are_members) const;
    void find_waiters(int one_count, int other_count, std::vector<Waiter>& found) const;

    Condition counted_;  // the first condition to need this count; only its key matters
    Tally tally_;
    int have_run_ = 0;  // counted only for a condition that needs a run
    Instant latest_start_;
    std::set<std::pair<int, Waiter>> waiters_;  // by the count at which each verdict turns

    // For a pairwise condition: the target's tasks, and subsets of them.
    IndexSet partners_;
    IndexSet unreached_;
    IndexSet unended_;
    std::vector<IndexRange> added_reached_;  // until finish_adding()
    std::vector<IndexRange> added_ended_;
};

}  // namespace berth::controller
