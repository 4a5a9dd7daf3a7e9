// How the State's jobs look from outside.
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {

const Submission& State::submission_of(const Job& job) const {
    if (const Submission* own = own_request_of(job)) return *own;
    return *entry(job.submission).submission;
}

const User& State::owner_of(const Job& job) const {
    return entry(job.submission).submission.outline().brief.owner;
}

std::size_t State::weight_of(uid_t user) const {
    const auto found = weights_.find(user);
    return found == weights_.end() ? 0 : found->second;
}

std::set<uid_t> State::owners() const {
    std::set<uid_t> users;
    for (const auto& [user, weight] : weights_) {
        if (weight > 0) users.insert(users.end(), user);
    }
    return users;
}

std::size_t State::weight_of(const Job& job) {
    constexpr std::size_t kRecordAndIndexes = 1000;
    return (job.id == job.submission ? 0 : kRecordAndIndexes) +
           (job.own_request ? 2 * kLargestOwnRequest : 0) +
           (job.tasks.ranges.size() * sizeof(IndexRange));
}

std::vector<JobId> State::jobs_named(const JobRef& ref) const {
    const auto entry = entries_.find(ref.id);
    if (entry == entries_.end()) {
        // A task has an id of its own once it has left its array's record.
        if (ref.tasks.empty() && jobs_.contains(ref.id)) return {ref.id};
        return {};
    }
    if (ref.tasks.empty()) return entry->second.unfinished.list();

    std::vector<JobId> found = entry->second.by_task.near(ref.tasks);
    std::erase_if(found, [&](JobId id) { return !job(id).matches(ref); });
    return found;
}

void State::each_finished(const JobRef& ref, const FinishedTasks::Visit& visit) {
    const auto open = entries_.find(ref.id);
    if (open == entries_.end() || open->second.tally.ended > 0) finished_tasks_.each(ref, visit);
}

std::shared_ptr<const Submission> State::find_submission(JobId id) {
    if (const auto open = entries_.find(id); open != entries_.end())
        return open->second.submission.whole();
    // The submission's id is always the id of one of its jobs, so that job leads to it.
    const std::optional<JobView> stored = ledger_.job(id);
    return stored && stored->job.submission == id ? stored->submission : nullptr;
}

bool State::knows(const JobRef& ref) {
    if (const auto submission = find_submission(ref.id))
        return ref.tasks.empty() || !submission->spec.array.shared_with(ref.tasks).empty();
    return ref.tasks.empty() && ledger_.job(ref.id);
}

std::optional<std::pair<JobId, IndexSet>> State::next_task(JobId backlog_id) const {
    const bool is_entry = backlog_id > 0;
    const Entry& own = entry(is_entry ? backlog_id : job(-backlog_id).submission);
    if (!own.is_ready || own.at_array_limit()) return std::nullopt;

    const auto is_shared = [&](JobId id) { return !own.with_own_request.contains(id); };
    const IdSet& jobs = is_entry && own.has_task_going_first() ? own.going_first : own.startable;
    if (!is_entry && !jobs.contains(-backlog_id)) return std::nullopt;
    const auto next =
        is_entry ? std::ranges::find_if(jobs, is_shared) : jobs.lower_bound(-backlog_id);
    if (next == jobs.end()) return std::nullopt;
    const IndexSet tasks = own.free_tasks(job(*next)).value_or(IndexSet{});
    return std::pair(*next, tasks.empty() ? IndexSet{} : IndexSet::of({tasks.first()}));
}

int State::tasks_to_start(const Entry& entry) const {
    if (!entry.is_ready) return 0;
    const int room = entry.room_under_array_limit();
    if (!entry.progress || !entry.progress->is_pairwise()) {
        int tasks = entry.waiting_tasks();
        for (const JobId id : entry.with_own_request) {
            if (!job(id).held && !job(id).is_paused()) tasks -= job(id).size();
        }
        return std::min(tasks, room);
    }

    int tasks = 0;
    for (const JobId id : entry.startable) {
        if (tasks >= room) break;
        if (job(id).own_request) continue;
        if (const auto free = entry.free_tasks(job(id))) tasks += std::max(free->size(), 1);
    }
    return std::min(tasks, room);
}

int State::tasks_to_start(const Job& job) const {
    const Entry& own = entry(job.submission);
    if (!own.is_ready || !own.startable.contains(job.id)) return 0;
    return std::min(own.free_tasks(job).value_or(IndexSet{}).size(), own.room_under_array_limit());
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
    if (job.is_paused()) return Wait::start_time;
    if (!entry.startable.contains(job.id)) {
        const bool is_hopeless =
            entry.progress && entry.progress->hopeless_among(job.tasks).size() == job.size();
        return is_hopeless ? Wait::dependency_never : Wait::dependency;
    }
    if (entry.too_early) return Wait::start_time;
    if (entry.at_array_limit()) return Wait::array_limit;
    return job.own_request ? schedule_.wait_of(job) : schedule_.wait_of(entry);
}

JobView State::view(const Job& job) const {
    const Entry& own = entry(job.submission);
    const PackedSubmission::RepackGuard repack(own.submission);
    JobView shown = with_own_submission(
        {.job = job, .submission = own.submission.whole(), .wait = wait_of(job, own)});
    if (shown.wait == Wait::resources || shown.wait == Wait::priority) {
        const scheduler::Window present{.end = scheduler::kPresent + Seconds{1}};
        shown.lacks_licenses =
            !schedule_.calendar().licenses().has_room_for(shown.spec().resources.licenses, present);
    }
    if (job.state != JobState::pending || !own.progress) return shown;
    for (const auto& leaf : own.progress->leaves()) shown.verdicts.push_back(leaf.verdict);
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
    Job spare;
    announce(jobs_.peek(entry.startable.first(), spare));
}

}  // namespace berth::controller
