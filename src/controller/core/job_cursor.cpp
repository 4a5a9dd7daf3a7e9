#include "controller/core/job_cursor.h"

#include <algorithm>
#include <limits>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

// A listing that names no user and no name goes back by so many finished jobs.
constexpr std::int64_t kMostOfEveryones = 100'000;
constexpr int kEndingsInBatch = 2000;
constexpr std::size_t kBytesInUnitOfWork = 4096;

}  // namespace

std::size_t rough_size(const JobView& view) {
    const JobSpec& spec = view.spec();
    const std::size_t ranges = spec.array.ranges.size() + view.job.tasks.ranges.size();
    std::size_t steps = 0;
    for (const StepRecord& step : view.steps) steps += step.submit_line.size() + step.nodes.size();
    return (2 * spec.program.command.size()) + (16 * ranges) +
           (64 * spec.dependency.operands.size()) + (256 * view.job.earlier_runs.size()) + steps;
}

bool passes(const JobView& view, const JobFilter& filter) {
    return JobMatcher(filter).accepts(view);
}

JobCursor::JobCursor(const State& state, JobFilter filter)
    : filter_(std::move(filter)), matcher_(filter_), unresolved_(group_by_id(filter_.jobs)) {
    if (!filter_.jobs.empty() || !filter_.finished_since) return;
    for (const auto& [id, entry] : state.entries()) submissions_.push_back(id);
    unread_before_ = {.at = Instant::max()};
}

std::size_t JobCursor::weight() const {
    constexpr std::size_t kBytesForEachNamed = 200;
    return (submissions_.size() * sizeof(JobId)) + (filter_.jobs.size() * kBytesForEachNamed);
}

bool JobCursor::go_on(State& state, const Visit& visit, const VisitBrief& visit_brief) {
    for (work_ = 0; work_ < kStretch;) {
        if (!unresolved_.empty()) {
            find_named(state);
        } else if (unread_before_) {
            find_ended(state);
        } else if (stored_ || !queued_.empty()) {
            visit_next(state, visit);
        } else {
            const bool has_next = open_next_submission(state, visit_brief);
            if (!has_next) return false;
        }
    }
    return true;
}

// Works out which submission one of the ids belongs to.
void JobCursor::find_named(State& state) {
    ++work_;
    const auto group = unresolved_.extract(unresolved_.begin());
    const JobId id = group.key();
    const NamedJobs& asked = group.mapped();

    std::optional<JobRef> job;
    if (state.jobs().contains(id)) {
        job = state.jobs().peek(id, spare_).ref();
    } else if (const auto stored = state.ledger().job(id)) {
        job = stored->job.ref();
    }
    if (!job) return;

    if (job->id == id) {
        NamedJobs& named = named_[id];
        named.is_whole = asked.is_whole;
        std::ranges::copy(asked.ranges, std::back_inserter(named.ranges));
    } else if (asked.is_whole) {
        // A task's own id means that task.
        std::ranges::copy(job->tasks.ranges, std::back_inserter(named_[job->id].ranges));
    }
}

// Adds the submissions of one batch of finished jobs.
void JobCursor::find_ended(State& state) {
    const std::vector<Ending> endings =
        state.ledger().endings(filter_.finished_since.value_or(Instant{}),
                               unread_before_.value_or(Ending{}), kEndingsInBatch);
    for (const Ending& ending : endings) {
        if (submissions_.empty() || submissions_.back() != ending.submission)
            submissions_.push_back(ending.submission);
    }
    endings_read_ += std::ssize(endings);

    const bool is_everyones = filter_.users.empty() && filter_.names.empty();
    const bool has_enough = is_everyones && endings_read_ >= kMostOfEveryones;
    if (endings.size() == kEndingsInBatch && !has_enough) {
        unread_before_ = endings.back();
        work_ += kStretch;
    } else {
        unread_before_.reset();
        std::ranges::sort(submissions_);
    }
}

// Returns false if there is none.
bool JobCursor::open_next_submission(State& state, const VisitBrief& visit_brief) {
    ++work_;
    if (!filter_.jobs.empty()) {
        if (named_.empty()) return false;
        const auto next = named_.extract(named_.begin());
        reached_ = next.key();
        open_named(state, next.mapped());
        return true;
    }

    if (filter_.finished_since) {
        const auto next = std::ranges::upper_bound(submissions_, reached_);
        if (next == submissions_.end()) return false;
        reached_ = *next;
    } else {
        const auto next = state.entries().upper_bound(reached_);
        if (next == state.entries().end()) return false;
        reached_ = next->first;
    }

    const auto entry = state.entries().find(reached_);
    const bool is_all_in_memory =
        entry != state.entries().end() &&
        (entry->second.tally.ended == 0 || (!filter_.finished_since && !filter_.whole_arrays));
    if (is_all_in_memory) {
        open_queued(state, entry->second, visit_brief);
    } else {
        const Instant since =
            filter_.whole_arrays ? Instant{} : filter_.finished_since.value_or(Instant{});
        stored_.emplace(state, reached_, IndexSet{}, since);
    }
    return true;
}

void JobCursor::open_named(State& state, const NamedJobs& named) {
    stored_.emplace(state, reached_, named.is_whole ? IndexSet{} : named.tasks(), Instant{});
}

// Most entries of a long queue can be filtered or listed by their outlines, without being unpacked.
void JobCursor::open_queued(const State& state, const Entry& entry, const VisitBrief& visit_brief) {
    const BriefJob& outline = entry.submission.outline().brief;
    // A job that has started may have a name and a queue of its own.
    if (entry.is_plain() && entry.tally.running == 0) {
        if (!matcher_.accepts(outline)) return;
        if (filter_.brief && visit_brief && filter_.accounts.empty() && filter_.states.empty() &&
            !filter_.finished_since && !filter_.forecast && !filter_.reasons) {
            BriefJob brief = outline;
            brief.wait = state.wait_of(state.jobs().peek(outline.id, spare_), entry);
            visit_brief(std::move(brief));
            return;
        }
    }

    std::ranges::copy(entry.unfinished, std::back_inserter(queued_));
    if (entry.by_task.empty()) return;

    std::ranges::sort(queued_, {}, [&](JobId id) { return state.job(id).tasks.first(); });
    for (const JobId id : queued_) {
        if (const Job& job = state.job(id); job.size() > 1) queued_sets_[id] = state.view(job);
    }
}

// Visits one job of the submission that has been reached, or reads some more.
void JobCursor::visit_next(State& state, const Visit& visit) {
    std::optional<JobView> view;
    if (!stored_) {
        const JobId id = queued_.front();
        queued_.pop_front();
        if (auto set = queued_sets_.extract(id)) {
            view = std::move(set.mapped());
        } else if (state.jobs().contains(id)) {
            const Job& job = state.jobs().peek(id, spare_);
            if (matcher_.accepts(job.state)) view = state.view(job);
        }
    } else if (stored_->needs_batch()) {
        work_ += stored_->read_batch(state);
    } else {
        view = stored_->take();
        if (!view) stored_.reset();
    }
    if (!view) return;

    work_ += 1 + static_cast<int>(rough_size(*view) / kBytesInUnitOfWork);
    if (!matcher_.accepts(*view)) return;
    if (filter_.with_steps) add_steps_if_few(state, *view);
    work_ += static_cast<int>(view->steps.size());
    visit(std::move(*view));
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

std::vector<JobView> first_jobs(State& state, const JobRef& ref) {
    std::vector<JobView> views;
    JobCursor cursor(state, {.jobs = {ref}});
    const auto keep = [&](JobView view) { views.push_back(std::move(view)); };
    for (bool has_more = true; has_more && views.size() < 2;) has_more = cursor.go_on(state, keep);
    return views;
}

}  // namespace berth::controller
