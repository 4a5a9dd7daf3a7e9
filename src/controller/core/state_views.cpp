// How the State's jobs look from outside.
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {

const Submission& State::submission_of(const Job& job) const {
    if (job.attempt.own_submission) return *job.attempt.own_submission;
    return *entry(job.submission).submission;
}

const User& State::owner_of(const Job& job) const {
    return entry(job.submission).submission.outline().brief.owner;
}

std::size_t State::weight_of(uid_t user) const {
    const auto found = weights_.find(user);
    return found == weights_.end() ? 0 : found->second;
}

std::optional<std::pair<JobId, IndexSet>> State::next_task(const Entry& entry) const {
    for (const JobId id : entry.startable) {
        if (const auto tasks = entry.free_tasks(job(id)))
            return std::pair(id, tasks->empty() ? IndexSet{} : IndexSet::of({tasks->first()}));
    }
    return std::nullopt;
}

int State::tasks_to_start(const Entry& entry) const {
    if (!entry.is_ready) return 0;
    const int limit = entry.spec().array_limit;
    const int room = limit > 0 ? std::max(limit - entry.tally.running, 0) : entry.waiting_tasks();
    if (entry.progress.empty()) return std::min(entry.waiting_tasks(), room);

    int tasks = 0;
    for (const JobId id : entry.startable) {
        if (tasks >= room) break;
        if (const auto free = entry.free_tasks(job(id))) tasks += std::max(free->size(), 1);
    }
    return std::min(tasks, room);
}

Wait State::wait_of(const Job& job, const Entry& entry) const {
    const Attempt& attempt = job.attempt;
    for (std::size_t i = 0; i < attempt.parts.size(); ++i) {
        if (attempt.parts[i].stage != Stage::ended && !spools_.contains(attempt.allocation[i].node))
            return Wait::out_of_contact;
    }
    if (job.state != JobState::pending) return Wait::none;

    if (job.held) return job.operator_hold.empty() ? Wait::held : Wait::held_by_operator;
    if (!entry.is_plain() && !entry.submission->awaited.empty()) return Wait::approval;
    if (entry.dependency == Truth::no) return Wait::dependency_never;
    if (entry.dependency == Truth::undecided) return Wait::dependency;
    if (!entry.free_tasks(job)) {
        const auto is_over = [](const Progress& towards) {
            return towards.condition->pairwise && towards.verdict == Truth::no;
        };
        return std::ranges::any_of(entry.progress, is_over) ? Wait::dependency_never
                                                            : Wait::dependency;
    }
    if (entry.too_early) return Wait::start_time;
    if (entry.at_array_limit()) return Wait::array_limit;
    return schedule_.wait_of(entry);
}

JobView State::view(const Job& job) const {
    const Entry& own = entry(job.submission);
    const PackedSubmission::RepackGuard repack(own.submission);
    JobView shown = with_own_submission(
        {.job = job, .submission = own.submission.whole(), .wait = wait_of(job, own)});
    if (job.state != JobState::pending) return shown;
    for (const Progress& towards : own.progress) shown.verdicts.push_back(towards.verdict);
    return shown;
}

void State::announce(const Job& job) {
    if (!is_watched_(job)) return;
    // A wide job is announced once for each node that reports, and only the last view is of use.
    auto& changes = effects_.changes;
    if (!changes.empty() && attempt_of(changes.back().job) == attempt_of(job) &&
        changes.back().job.state == job.state)
        changes.pop_back();
    changes.push_back(view(job));
}

void State::announce_wait(JobId submission) {
    const auto found = entries_.find(submission);
    if (found == entries_.end() || found->second.startable.empty()) return;
    Entry& entry = found->second;
    const Wait wait = schedule_.wait_of(entry);
    if (wait == entry.announced) return;
    entry.announced = wait;
    announce(job(*entry.startable.begin()));
}

}  // namespace berth::controller
