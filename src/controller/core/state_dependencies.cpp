// Follows the jobs that wait for other jobs.
//
// Each condition of a waiting entry keeps a running count of its target's tasks, so the end of one
// task costs each dependent a constant time, however large the target array is. Whenever a count
// changes, reconsider() judges the dependent's conditions afresh.
#include <algorithm>

#include "controller/core/dependencies.h"
#include "controller/core/state.h"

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

// Adds the job to the counts of the condition, or with a `sign` of -1 takes it out.
void count_towards(Progress& progress, const Job& job, int sign) {
    const Condition& condition = *progress.condition;
    const JobRef& target = condition.job;
    if (target.id != job.submission) return;
    const int tasks =
        target.tasks.empty() ? job.size() : job.tasks.shared_with(target.tasks).size();

    const int failed_before = progress.tally.failed;
    const int reached_before = tasks_at(condition.milestone, progress.tally);
    progress.tally.count(job, sign * tasks);
    const int code = job.outcome ? job.outcome->status.shell_code() : 0;
    if (code < condition.least_code || code > condition.most_code) {
        progress.tally.failed = failed_before;
    }
    if (tasks_at(condition.milestone, progress.tally) == reached_before) return;

    if (const IndexSet* own = progress.own_tasks; own != nullptr) {
        if (sign > 0) {
            progress.unpaired = progress.unpaired.without(job.tasks);
        } else {
            const IndexSet still_paired = own->without(progress.unpaired).without(job.tasks);
            progress.unpaired = own->without(still_paired);
        }
    }
    if (sign > 0)
        progress.latest_start = std::max(
            progress.latest_start, job.first_started.value_or(job.outcome.value_or(Outcome{}).at));
}

Truth judge_by_count(const Condition& condition, const Tally& tally) {
    const int reached = tasks_at(condition.milestone, tally);
    const bool one_is_enough = condition.milestone == Milestone::failed && !condition.pairwise;
    const int needed = condition.at_least.value_or(one_is_enough ? 1 : tally.total);
    if (reached >= needed && reached <= condition.at_most.value_or(reached)) return Truth::yes;

    const int open = tally.total - tally.ended;
    // Other tasks' partners may still come through.
    if (condition.pairwise) return open > 0 ? Truth::undecided : Truth::no;
    // Tasks pass through running, pending and held, so those counts may fall again.
    const bool may_fall = condition.milestone >= Milestone::running;
    if (reached >= needed) return may_fall ? Truth::undecided : Truth::no;
    const int most_to_come = may_fall ? open : reached + open;
    return most_to_come < needed ? Truth::no : Truth::undecided;
}

}  // namespace

void State::start_waiting(Entry& entry) {
    entry.progress_of = entry.spec().dependency.empty() ? nullptr : entry.submission.whole();
    // Each target is read from the ledger once, however many conditions name it.
    std::map<JobId, std::vector<JobView>> families;
    each_leaf(entry.spec().dependency, [&](const Condition& condition) {
        entry.progress.push_back(progress_so_far(condition, entry.spec().array, families));
        dependents_.emplace(condition.job.id, entry.id());
    });
    reconsider(entry);
}

void State::stop_waiting(Entry& entry) {
    entry.progress.clear();
    hopeless_.erase(entry.id());
    each_leaf(entry.spec().dependency, [&](const Condition& condition) {
        dependents_.erase({condition.job.id, entry.id()});
    });
}

Progress State::progress_so_far(const Condition& condition, const IndexSet& own_tasks,
                                std::map<JobId, std::vector<JobView>>& families) {
    Progress progress{.condition = &condition};
    if (condition.pairwise) {
        progress.own_tasks = &own_tasks;
        progress.unpaired = own_tasks;
    }
    if (!has_target(condition)) return progress;

    // A simple condition on a whole entry starts from that entry's own counts.
    const bool any_code = condition.least_code == Condition{}.least_code &&
                          condition.most_code == Condition{}.most_code;
    const bool is_simple = condition.job.tasks.empty() && any_code && !condition.pairwise &&
                           condition.delay == Seconds{0};
    if (const auto target = entries_.find(condition.job.id);
        is_simple && target != entries_.end()) {
        progress.tally = target->second.tally;
        return progress;
    }

    const auto [family, is_new] = families.try_emplace(condition.job.id);
    if (is_new) family->second = ledger_.family(condition.job.id);
    for (const JobView& view : family->second) count_towards(progress, view.job, 1);
    return progress;
}

std::vector<Entry*> State::dependents_of(JobId submission) {
    std::vector<Entry*> found;
    for (auto link = dependents_.lower_bound({submission, 0});
         link != dependents_.end() && link->first == submission; ++link) {
        found.push_back(&entries_.at(link->second));
    }
    return found;
}

void State::count_for_dependents(const Job& job, int sign) {
    for (Entry* dependent : dependents_of(job.submission)) {
        for (Progress& progress : dependent->progress) count_towards(progress, job, sign);
    }
}

// Judges every condition, and not only the one that changed, since a requeue may undo a verdict.
void State::reconsider(Entry& entry) {
    const JobSpec& spec = entry.spec();
    // While the state is being read back, start_waiting() may not have reached this entry yet.
    if (entry.progress.empty() && !spec.dependency.empty()) return;

    std::optional<Instant> opening = spec.not_before;
    auto next = entry.progress.begin();
    entry.dependency = evaluate(spec.dependency, [&](const Condition& condition) {
        Progress& progress = *next++;
        progress.verdict = judge(entry, progress);
        if (progress.verdict == Truth::yes && condition.delay > Seconds{0})
            opening = std::max(opening, std::optional(progress.latest_start + condition.delay));
        // A pairwise condition holds back single tasks, through Entry::free_tasks().
        return condition.pairwise ? Truth::yes : progress.verdict;
    });

    if (entry.dependency == Truth::no && spec.cancel_if_hopeless) {
        hopeless_.insert(entry.id());
    } else {
        hopeless_.erase(entry.id());
    }
    set_opening(entry, opening);
    update_readiness(entry);
}

Truth State::judge(const Entry& entry, const Progress& progress) const {
    const Condition& condition = *progress.condition;
    if (condition.milestone == Milestone::appointed) return Truth::undecided;
    if (condition.milestone != Milestone::namesakes_ended)
        return judge_by_count(condition, progress.tally);

    const auto& same_name = namesakes_.at({entry.submission->owner.uid, entry.spec().name});
    // A newer namesake may be running, if this entry was requeued or renamed.
    const auto is_namesake = [&](JobId running) {
        const JobId other = job(running).submission;
        return other != entry.id() && same_name.contains(other);
    };
    const bool is_next =
        *same_name.begin() == entry.id() && std::ranges::none_of(on_nodes_, is_namesake);
    return is_next ? Truth::yes : Truth::undecided;
}

JobId State::oldest_namesake(const Entry& entry) const {
    return *namesakes_.at({entry.submission->owner.uid, entry.spec().name}).begin();
}

void State::join_namesakes(const Submission& submission) {
    std::set<JobId>& same_name = namesakes_[{submission.owner.uid, submission.spec.name}];
    const auto joined = same_name.insert(submission.id).first;
    // The entry that was the oldest until now may have to wait again.
    if (joined == same_name.begin() && same_name.size() > 1)
        reconsider(entries_.at(*std::next(joined)));
}

void State::leave_namesakes(const Submission& submission) {
    const auto same_name = namesakes_.find({submission.owner.uid, submission.spec.name});
    same_name->second.erase(submission.id);
    if (same_name->second.empty()) {
        namesakes_.erase(same_name);
    } else {
        reconsider(entries_.at(*same_name->second.begin()));
    }
}

}  // namespace berth::controller
