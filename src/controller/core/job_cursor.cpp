#include "controller/core/job_cursor.h"

#include <algorithm>
#include <limits>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr std::int64_t kMostOfEveryones = 100'000;
// An array is read so many tasks at a time, and its tasks are in order only within each batch.
constexpr int kTasksAtOnce = 10'000;

bool accepts(const auto& list, const auto& value) {
    return list.empty() || std::ranges::find(list, value) != list.end();
}

bool passes_as(const User& owner, const std::string& name, const JobFilter& filter) {
    const auto starts_name = [&](std::string_view wanted) {
        return filter.name_prefixes && wanted.ends_with('*') &&
               name.starts_with(wanted.substr(0, wanted.size() - 1));
    };
    return (accepts(filter.users, owner.name) ||
            accepts(filter.users, std::to_string(owner.uid))) &&
           (accepts(filter.names, name) || std::ranges::any_of(filter.names, starts_name));
}

// Memory knows more of an unfinished job than the ledger does: why it waits, and its logs.
JobView current(const State& state, JobView stored) {
    return stored.job.finished() ? with_own_submission(std::move(stored))
                                 : state.view(state.job(stored.job.id));
}

// Each job named, cut down to the tasks named.
std::vector<JobView> named_jobs(State& state, const std::vector<JobRef>& refs) {
    std::map<JobId, JobView> found;
    std::map<JobId, IndexSet> unnamed_tasks;
    for (const JobRef& ref : refs) {
        for (JobView& view : state.ledger().family(ref.id)) {
            if (!view.job.matches(ref)) continue;
            IndexSet& unnamed =
                unnamed_tasks.try_emplace(view.job.id, view.job.tasks).first->second;
            unnamed = ref.tasks.empty() ? IndexSet{} : unnamed.without(ref.tasks);
            const JobId id = view.job.id;
            found.try_emplace(id, current(state, std::move(view)));
        }
    }

    for (const auto& [id, unnamed] : unnamed_tasks) {
        IndexSet& tasks = found.at(id).job.tasks;
        if (!unnamed.empty()) tasks = tasks.without(unnamed);
    }
    std::vector<JobView> views;
    views.reserve(found.size());
    for (auto& [id, view] : found) views.push_back(std::move(view));
    return views;
}

std::pair<JobId, int> rank_in_listing(const Job* job) {
    return {job->submission, job->tasks.empty() ? 0 : job->tasks.first()};
}

void visit_in_order(std::vector<JobView> views, const JobFilter& filter,
                    const JobCursor::Visit& visit) {
    std::vector<JobView*> picked;
    for (JobView& view : views) {
        if (passes(view, filter)) picked.push_back(&view);
    }
    std::ranges::sort(picked, {}, [](const JobView* view) { return rank_in_listing(&view->job); });
    for (JobView* view : picked) visit(std::move(*view));
}

}  // namespace

bool passes(const JobView& view, const JobFilter& filter) {
    const JobSpec& spec = view.spec();
    return passes_as(view.submission->owner, spec.name, filter) &&
           (accepts(filter.queues, spec.queue) ||
            std::ranges::any_of(
                view.submission->alternatives,
                [&](const Alternative& other) { return accepts(filter.queues, other.queue); })) &&
           accepts(filter.accounts, spec.account) && accepts(filter.states, view.job.state);
}

JobCursor::JobCursor(State& state, JobFilter filter) : filter_(std::move(filter)) {
    if (!filter_.jobs.empty() || !filter_.finished_since) return;
    const bool is_everyones = filter_.users.empty() && filter_.names.empty();
    submissions_ = state.ledger().ended_since(
        *filter_.finished_since,
        is_everyones ? kMostOfEveryones : std::numeric_limits<std::int64_t>::max());
    const auto ended = std::ssize(submissions_);
    for (const auto& [id, entry] : state.entries()) submissions_.push_back(id);
    std::ranges::inplace_merge(submissions_, submissions_.begin() + ended);
}

bool JobCursor::go_on(State& state, const Visit& visit, const VisitBrief& visit_brief) {
    if (!filter_.jobs.empty()) {
        visit_in_order(named_jobs(state, filter_.jobs), filter_, visit);
        return false;
    }

    for (int work = 0; work < kStretch; ++work) {
        if (reached_task_ == 0) {
            const bool has_next = step(state);
            if (!has_next) return false;
        }
        const auto entry = state.entries().find(reached_);
        const bool is_all_in_memory =
            reached_task_ == 0 && entry != state.entries().end() &&
            (entry->second.tally.ended == 0 || (!filter_.finished_since && !filter_.whole_arrays));
        if (is_all_in_memory) {
            visit_queued(state, entry->second, visit, visit_brief);
        } else {
            work += visit_stored(state, visit);
        }
    }
    return true;
}

// Moves to the next submission. Returns false if there is none.
bool JobCursor::step(const State& state) {
    if (filter_.finished_since) {
        const auto next = std::ranges::upper_bound(submissions_, reached_);
        if (next == submissions_.end()) return false;
        reached_ = *next;
    } else {
        const auto next = state.entries().upper_bound(reached_);
        if (next == state.entries().end()) return false;
        reached_ = next->first;
    }
    return true;
}

// Most entries of a long queue can be filtered or listed by their outlines, without being unpacked.
void JobCursor::visit_queued(const State& state, const Entry& entry, const Visit& visit,
                             const VisitBrief& visit_brief) const {
    const BriefJob& outline = entry.submission.outline().brief;
    // A job that has started may have a name and a queue of its own.
    if (entry.is_plain() && entry.tally.running == 0) {
        if (!passes_as(outline.owner, outline.name, filter_) ||
            !accepts(filter_.queues, outline.queue))
            return;
        if (filter_.brief && visit_brief && filter_.accounts.empty() && filter_.states.empty() &&
            !filter_.finished_since && !filter_.forecast && !filter_.reasons) {
            BriefJob brief = outline;
            brief.wait = state.wait_of(state.job(outline.id), entry);
            visit_brief(std::move(brief));
            return;
        }
    }

    std::vector<const Job*> jobs;
    jobs.reserve(entry.unfinished.size());
    for (const JobId job : entry.unfinished) jobs.push_back(&state.job(job));
    std::ranges::sort(jobs, {}, rank_in_listing);
    for (const Job* job : jobs) {
        if (!accepts(filter_.states, job->state)) continue;
        if (JobView view = state.view(*job); passes(view, filter_)) visit(std::move(view));
    }
}

// Returns how many jobs were read.
int JobCursor::visit_stored(State& state, const Visit& visit) {
    const Instant since =
        filter_.whole_arrays ? Instant{} : filter_.finished_since.value_or(Instant{});
    auto views = state.ledger().jobs_of(reached_, since, reached_task_, kTasksAtOnce);
    const auto count = static_cast<int>(views.size());
    reached_task_ = count == kTasksAtOnce ? views.back().job.id : 0;
    for (JobView& view : views) view = current(state, std::move(view));
    visit_in_order(std::move(views), filter_, visit);
    return count;
}

void each_job(State& state, const JobFilter& filter, const std::function<void(JobView)>& visit) {
    JobCursor cursor(state, filter);
    while (cursor.go_on(state, visit)) {
    }
}

std::vector<JobView> list_jobs(State& state, const JobFilter& filter) {
    std::vector<JobView> views;
    each_job(state, filter, [&](JobView view) { views.push_back(std::move(view)); });
    return views;
}

}  // namespace berth::controller
