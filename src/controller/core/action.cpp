#include "controller/core/action.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "model/redaction.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostRequeued = 10'000;
constexpr std::int64_t kAllowanceForEach = 4;

struct VerbWords {
    std::string_view name;
    std::string_view obstacle;  // what is said of a job whose state rules the verb out
};

constexpr auto kVerbWords = std::to_array<VerbWords>({
    {"cancel", ""},
    {"hold", "has already started"},
    {"release", "has already started"},
    {"signal", "is not running"},
    {"requeue", "is pending already"},
    {"requeue", "is pending already"},
    {"suspend", "is not running"},
    {"resume", "is not suspended"},
    {"approve", ""},
    {"exempt", ""},
});

const VerbWords& words_for(Verb verb) { return kVerbWords.at(static_cast<std::size_t>(verb)); }

}  // namespace

bool is_known(Verb verb) { return static_cast<std::size_t>(verb) < kVerbWords.size(); }

Action::Action(State& state, const Caller& caller, const ActRequest& request, Instant now,
               std::int64_t& allowance)
    : state_(state),
      caller_(caller),
      request_(request),
      matcher_(request.filter),
      verb_(request.verb),
      checks_(state, caller, request.verb),
      verbs_(state, caller, request, now),
      allowance_(allowance) {}

bool Action::is_target(const JobView& view) const {
    const bool own_only = !request_.everyones && request_.filter.users.empty();
    return applies(view.job) && (is_own(view) || !own_only) && passes_filter(view);
}

void Action::act_on(const std::vector<ActResult*>& results) {
    target_ = {};
    checks_.turn_to_next_submission();
    for (const ActResult* result : results) target_.refs.push_back(&result->job);
    for (ActResult* result : results) result->error = plan(result->job);
    carry_out();
}

std::optional<Error> Action::obstacle_among(const JobRef& ref, std::span<const JobId> jobs) {
    checks_.turn_to_next_submission();
    for (const JobId id : jobs) {
        const Job* job = state_.jobs().find(id);
        if (job == nullptr || !applies(*job)) continue;
        const JobView view = state_.view(*job);
        if (!passes_filter(view)) continue;
        if (auto error = checks_.obstacle(view, ref)) return error;
    }
    return std::nullopt;
}

std::optional<Error> Action::act_on(const JobRef& ref, Portion& portion) {
    target_ = {.refs = {&ref}, .portion = &portion};
    checks_.turn_to_next_submission();
    std::optional<Error> error = plan(ref);
    carry_out();
    return error;
}

std::optional<Error> Action::plan(const JobRef& ref) {
    allowance_ += kAllowanceForEach;
    if (allowance_ < 0) {
        return error_about(ref, Code::too_large, "is named too many times in one command",
                           "name each job or task once");
    }
    if (!plan_.named.near(ref.tasks).empty()) carry_out();

    Views found = candidates(ref);
    if (target_.has_too_many_finished) {
        return error_about(
            ref, Code::too_large,
            formatted("is among more than {} finished tasks to requeue", kMostRequeued),
            "name fewer at a time, or submit the array anew");
    }
    const bool any_found = !found.empty();
    std::erase_if(found, [&](const JobView* view) { return !passes_filter(*view); });
    if (any_found && found.empty()) return std::nullopt;
    std::erase_if(found, [&](const JobView* view) { return !applies(view->job); });
    if (found.empty()) return target_.portion == nullptr ? why_not(ref) : std::nullopt;

    bool as_operator = false;
    for (const JobView* view : found) {
        if (auto error = checks_.obstacle(*view, ref)) return error;
        as_operator = as_operator || !is_own(*view) || !view->job.operator_hold.empty();
    }
    if (auto error = obstacle_to_splitting(found, ref)) {
        if (plan_.parts.empty()) return error;
        // The plan's growth is only an upper bound, so the truth may leave room.
        carry_out();
        return plan(ref);
    }

    plan_.named.insert(ref.tasks, plan_.named.size());
    for (const JobView* view : found) {
        const IndexSet& all = view->job.tasks;
        plan_.parts[view->job.id].push_back(ref.tasks.empty() ? all : all.shared_with(ref.tasks));
    }
    if (as_operator && (target_.portion == nullptr || !target_.portion->is_audited)) {
        if (target_.portion != nullptr) target_.portion->is_audited = true;
        audit(state_, caller_,
              formatted("{} job {} of {}", words_for(verb_).name, ref.text(),
                        found.front()->submission->owner.name));
    }
    return std::nullopt;
}

void Action::carry_out() {
    constexpr std::int64_t kRangesLikeOneJob = 100;
    const Plan plan = std::exchange(plan_, {});
    for (const auto& [id, parts] : plan.parts) {
        const auto unfinished = plan.views.find(id);
        const bool is_finished = unfinished == plan.views.end();
        const JobView& view = is_finished ? target_.finished.at(id) : unfinished->second;
        allowance_ -= std::ssize(view.job.tasks.ranges) / kRangesLikeOneJob;
        if (is_finished) {
            run_again(id, parts);
        } else {
            for (Job& job : state_.split(state_.job(id), parts))
                verbs_.apply(std::move(job), is_own(view));
        }
    }
}

bool Action::is_own(const JobView& view) const {
    return view.submission->owner.uid == caller_.user.uid;
}

// Whether a name matches must tell nothing of a command line that the caller may not see.
bool Action::passes_filter(const JobView& view) const {
    const bool is_hidden = !request_.filter.names.empty() && !is_own(view) &&
                           has_private_name(*view.submission) && !is_operator(state_, caller_);
    return !is_hidden && matcher_.accepts(view);
}

// Only a requeue can apply to finished jobs, and not a repeated requeue: the earlier copy of the
// request may have taken effect, and the job have run and finished since.
bool Action::may_act_on_finished() const {
    return is_requeue(verb_) && !request_.repeated && !request_.filter.jobs.empty();
}

// An array's last task has the array's id. While any task is unfinished, that id alone does not
// mean the finished tasks.
bool Action::also_means_finished(const JobRef& ref) const {
    return may_act_on_finished() && (!ref.tasks.empty() || !request_.filter.states.empty());
}

Action::Views Action::candidates(const JobRef& ref) {
    const Portion* portion = target_.portion;
    const std::vector<JobId> ids = portion == nullptr
                                       ? state_.jobs_named(ref)
                                       : std::vector(portion->jobs.begin(), portion->jobs.end());
    Views found;
    for (const JobId id : ids) {
        if (!state_.jobs().contains(id)) continue;
        const auto [view, is_new] = plan_.views.try_emplace(id);
        if (is_new) view->second = state_.view(state_.job(id));
        found.push_back(&view->second);
    }
    const bool means_finished = found.empty() ? may_act_on_finished() : also_means_finished(ref);
    if (portion == nullptr && means_finished) add_finished(ref, found);

    for (const JobView* view : found) {
        const bool is_new = target_.seen.insert(view->job.id).second;
        allowance_ += is_new ? 1 : -1;
    }
    return found;
}

void Action::add_finished(const JobRef& ref, Views& found) {
    if (!target_.has_read_finished) read_finished(ref.id);
    for (const JobId id : target_.finished_by_task.near(ref.tasks)) {
        const JobView& view = target_.finished.at(id);
        if (view.job.matches(ref)) found.push_back(&view);
    }
}

// Reads at once the finished jobs that any of the references may mean.
void Action::read_finished(JobId id) {
    target_.has_read_finished = true;
    const auto keep = [&](const JobView& view) {
        if (!view.job.finished()) return;
        // A few that fail the filter are kept, so that a reference to one is not called
        // unknown.
        if (!passes_filter(view) && target_.finished.size() >= kMostRequeued / 2) return;
        if (target_.finished.size() == kMostRequeued) {
            target_.has_too_many_finished = true;
        } else {
            keep_finished(view);
        }
    };
    Ledger& ledger = state_.ledger();
    if (const auto task = ledger.job(id); task && task->job.submission != id) {
        keep(*task);
        return;
    }

    std::vector<IndexRange> ranges;
    for (const JobRef* ref : target_.refs) {
        if (ref->tasks.empty()) ranges.push_back(kAllIndices);
        std::ranges::copy(ref->tasks.ranges, std::back_inserter(ranges));
    }
    std::ranges::for_each(ledger.undivided_jobs(id), keep);
    // The tasks that lie between named ones may be read too, and must not count.
    const std::optional<std::set<int>> named = tasks_if_few();
    const auto keep_if_named = [&](const JobView& view) {
        if (!named || named->contains(view.job.tasks.first())) keep(view);
    };
    each_single_task(ledger, id, std::move(ranges), keep_if_named,
                     [this] { return target_.has_too_many_finished; });
}

// The tasks that the target's references name, unless they are more than may be requeued.
std::optional<std::set<int>> Action::tasks_if_few() const {
    std::set<int> tasks;
    std::size_t count = 0;
    for (const JobRef* ref : target_.refs) {
        count += static_cast<std::size_t>(ref->tasks.size());
        if (ref->tasks.empty() || count > kMostRequeued) return std::nullopt;
        for (const int task : ref->tasks.list()) tasks.insert(task);
    }
    return tasks;
}

void Action::keep_finished(JobView view) {
    const JobId id = view.job.id;
    target_.finished_by_task.insert(view.job.tasks, id);
    target_.finished.emplace(id, std::move(view));
}

bool Action::applies(const Job& job) const {
    switch (verb_) {
    case Verb::exempt:
    case Verb::cancel: return true;
    case Verb::hold:
    case Verb::release: return job.state == JobState::pending || request_.started_too;
    case Verb::signal: return job.on_node();
    case Verb::requeue:
    case Verb::requeue_held: return job.state != JobState::pending;
    case Verb::suspend: return job.state == JobState::running;
    case Verb::resume: return job.is_suspended();
    case Verb::approve: break;
    }
    return false;
}

// Adds to the plan what the action would cost in memory, unless that is too much.
std::optional<Error> Action::obstacle_to_splitting(const Views& found, const JobRef& ref) {
    std::size_t bytes = 0;
    for (const JobView* view : found) {
        const Job& job = view->job;
        const Job part{.id = state_.last_id() + 1, .tasks = job.tasks.shared_with(ref.tasks)};
        const bool is_whole = ref.tasks.empty() || part.tasks == job.tasks;
        if (job.finished() || (!is_whole && verb_ != Verb::cancel))
            bytes += State::weight_of(is_whole ? job : part);

        const std::int64_t gained = is_whole ? 0 : job.tasks.ranges_gained_without(part.tasks);
        if (gained <= 0) continue;
        bytes += static_cast<std::size_t>(gained) * sizeof(IndexRange);
        std::int64_t& planned = plan_.ranges_gained[job.id];
        planned += gained;
        if (std::ssize(job.tasks.ranges) + planned > kMostTaskRanges) {
            planned -= gained;
            return error_about(
                ref, Code::too_large,
                formatted("would leave its array in more than {} ranges", kMostTaskRanges),
                "name tasks that are next to each other, or the whole array");
        }
    }
    if (bytes == 0) return std::nullopt;

    try {
        refuse_if_crowding(state_, found.front()->submission->owner, plan_.bytes_gained + bytes);
    } catch (const Failure& failure) {
        return error_about(ref, Code::too_large,
                           formatted("stays as it is, since {}", failure.what()),
                           failure.error().fix);
    }
    plan_.bytes_gained += bytes;
    return std::nullopt;
}

void Action::run_again(JobId id, const std::vector<IndexSet>& parts) {
    JobView finished = std::move(target_.finished.extract(id).mapped());
    target_.finished_by_task.erase(finished.job.tasks, id);
    std::optional<Job> rest = verbs_.run_again(finished, parts);
    if (rest) keep_finished({.job = std::move(*rest), .submission = finished.submission});
}

std::optional<Error> Action::why_not(const JobRef& ref) {
    if (!state_.jobs_named(ref).empty()) {
        if (request_.repeated && (is_requeue(verb_) || verb_ == Verb::resume)) return std::nullopt;
        return error_about(ref, Code::wrong_state, words_for(verb_).obstacle);
    }

    if (!target_.submission) target_.submission = state_.find_submission(ref.id);
    const std::shared_ptr<const Submission>& submission = *target_.submission;
    const bool exists =
        submission ? ref.tasks.empty() || !submission->spec.array.shared_with(ref.tasks).empty()
                   : state_.knows(ref);
    if (!exists) return no_such_job(ref);
    if (request_.repeated && verb_ == Verb::cancel && was_cancelled(ref, submission != nullptr))
        return std::nullopt;
    return error_about(ref, Code::job_finished, "has already finished");
}

// `ref` names finished jobs, by their submission's id or else by a task's own.
bool Action::was_cancelled(const JobRef& ref, bool names_submission) {
    if (!names_submission)
        return state_.ledger().job(ref.id).value_or(JobView{}).job.state == JobState::cancelled;
    bool found = false;
    state_.each_finished(ref, [&](const IndexSet&, const TaskStatus& status) {
        found = found || status.state == JobState::cancelled;
    });
    return found;
}

}  // namespace berth::controller
