// Cancels, holds, signals, requeues or suspends jobs. Each job named succeeds or fails by itself.
//
// A request may name thousands of one array's tasks, which share a record that is costly to split.
// So the references to one array are checked first, and what they ask for is only planned. The plan
// is carried out when the next array's turn comes, or a reference names a task that is in the plan.
//
// This file finds the jobs and plans. action_checks.h says whether the caller may act on a job, and
// verbs.h what the action does to it.
#include "controller/core/actions.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/format.h"
#include "controller/core/action_checks.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/job_selection.h"
#include "controller/core/verbs.h"
#include "model/redaction.h"

namespace berth::controller {
namespace {

constexpr std::size_t kJobsInStretch = 100;
// Each stretch stores the array's record anew. So past this many stretches for one array, the
// stretches get longer.
constexpr std::size_t kMostStretchesForArray = 50;
constexpr std::size_t kMostRequeued = 10'000;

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

// Jobs may start between stretches, and one that is about to be cancelled must not take the place
// of another, or be freed by its end. So a long cancellation takes waiting jobs before running
// ones, and the newest of each kind first.
bool needs_cancelling_in_order(Verb verb, std::size_t count) {
    return verb == Verb::cancel && count > kJobsInStretch;
}

enum class Running : std::uint8_t { no, some_tasks, yes };

Running is_running(const State& state, JobId id) {
    if (state.on_nodes().contains(id)) return Running::yes;
    const auto entry = state.entries().find(id);
    const bool has_running_tasks =
        entry != state.entries().end() && entry->second.tally.running > 0;
    return has_running_tasks ? Running::some_tasks : Running::no;
}

// `groups` holds positions in `results`, and those of each group have the same id.
void order_for_cancelling(const State& state, const std::vector<ActResult>& results,
                          std::vector<std::vector<std::size_t>>& groups) {
    const auto id_of = [&](const auto& group) { return results[group.front()].job.id; };
    std::ranges::sort(groups, std::greater(), id_of);
    const auto running = std::ranges::stable_partition(
        groups, [&](const auto& group) { return is_running(state, id_of(group)) == Running::no; });
    std::ranges::stable_partition(running, [&](const auto& group) {
        return is_running(state, id_of(group)) != Running::yes;
    });

    // An array's tasks start in the order of their indices.
    const auto first_task = [&](std::size_t position) {
        const IndexSet& tasks = results[position].job.tasks;
        return tasks.empty() ? -1 : tasks.first();
    };
    for (std::vector<std::size_t>& group : groups) {
        if (group.size() > 1) std::ranges::stable_sort(group, std::greater(), first_task);
    }
}

class Action {
public:
    Action(State& state, const Caller& caller, const ActRequest& request, Instant now,
           std::int64_t& allowance)
        : state_(state),
          caller_(caller),
          request_(request),
          matcher_(request.filter),
          verb_(request.verb),
          checks_(state, caller, request.verb),
          verbs_(state, caller, request, now),
          allowance_(allowance) {}

    // With no job named, only the caller's own jobs, unless the request asks for others'.
    bool is_target(const JobView& view) const {
        const bool own_only = !request_.everyones && request_.filter.users.empty();
        return applies(view.job) && (is_own(view) || !own_only) && passes_filter(view);
    }

    // All the references have the same id.
    void act_on(const std::vector<ActResult*>& results) {
        target_ = {};
        checks_.turn_to_next_submission();
        for (const ActResult* result : results) target_.refs.push_back(&result->job);
        for (ActResult* result : results) result->error = plan(result->job);
        carry_out();
    }

private:
    // What has been looked up about the job or array whose turn it is.
    struct Target {
        std::vector<const JobRef*> refs;
        std::optional<std::shared_ptr<const Submission>> submission;
        bool has_read_finished = false;
        bool has_too_many_finished = false;
        std::map<JobId, JobView> finished;  // for a requeue
        TaskIndex<JobId> finished_by_task;
        std::set<JobId> seen;
    };
    struct Plan {
        std::map<JobId, JobView> views;                // of the unfinished jobs named so far
        std::map<JobId, std::vector<IndexSet>> parts;  // the tasks to act on, by job
        TaskIndex<std::size_t> named;
        std::map<JobId, std::int64_t> ranges_gained;
        std::size_t bytes_gained = 0;
    };
    using Views = std::vector<const JobView*>;

    std::optional<Error> plan(const JobRef& ref) {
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
        if (found.empty()) return why_not(ref);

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
            plan_.parts[view->job.id].push_back(ref.tasks.empty() ? all
                                                                  : all.shared_with(ref.tasks));
        }
        if (as_operator) {
            audit(state_, caller_,
                  formatted("{} job {} of {}", words().name, ref.text(),
                            found.front()->submission->owner.name));
        }
        return std::nullopt;
    }

    void carry_out() {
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

    const VerbWords& words() const { return kVerbWords.at(static_cast<std::size_t>(verb_)); }
    bool is_own(const JobView& view) const {
        return view.submission->owner.uid == caller_.user.uid;
    }

    // Whether a name matches must tell nothing of a command line that the caller may not see.
    bool passes_filter(const JobView& view) const {
        const bool is_hidden = !request_.filter.names.empty() && !is_own(view) &&
                               has_private_name(*view.submission) && !is_operator(state_, caller_);
        return !is_hidden && matcher_.accepts(view);
    }

    Views candidates(const JobRef& ref) {
        Views found;
        for (const JobId id : state_.jobs_named(ref)) {
            const auto [view, is_new] = plan_.views.try_emplace(id);
            if (is_new) view->second = state_.view(state_.job(id));
            found.push_back(&view->second);
        }

        // Only a requeue can apply to finished jobs, and not a repeated requeue: the earlier copy
        // of the request may have taken effect, and the job have run and finished since.
        const bool may_be_finished =
            is_requeue(verb_) && !request_.repeated && !request_.filter.jobs.empty();
        // An array's last task has the array's id. While any task is unfinished, that id does not
        // mean the finished tasks.
        const bool means_unfinished =
            ref.tasks.empty() && !found.empty() && request_.filter.states.empty();
        if (may_be_finished && !means_unfinished) add_finished(ref, found);

        for (const JobView* view : found) {
            const bool is_new = target_.seen.insert(view->job.id).second;
            allowance_ += is_new ? 1 : -1;
        }
        return found;
    }

    void add_finished(const JobRef& ref, Views& found) {
        if (!target_.has_read_finished) read_finished(ref.id);
        for (const JobId id : target_.finished_by_task.near(ref.tasks)) {
            const JobView& view = target_.finished.at(id);
            if (view.job.matches(ref)) found.push_back(&view);
        }
    }

    // Reads at once the finished jobs that any of the references may mean.
    void read_finished(JobId id) {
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
    std::optional<std::set<int>> tasks_if_few() const {
        std::set<int> tasks;
        std::size_t count = 0;
        for (const JobRef* ref : target_.refs) {
            count += static_cast<std::size_t>(ref->tasks.size());
            if (ref->tasks.empty() || count > kMostRequeued) return std::nullopt;
            for (const int task : ref->tasks.list()) tasks.insert(task);
        }
        return tasks;
    }

    void keep_finished(JobView view) {
        const JobId id = view.job.id;
        target_.finished_by_task.insert(view.job.tasks, id);
        target_.finished.emplace(id, std::move(view));
    }

    bool applies(const Job& job) const {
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
    std::optional<Error> obstacle_to_splitting(const Views& found, const JobRef& ref) {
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
            refuse_if_crowding(state_, found.front()->submission->owner,
                               plan_.bytes_gained + bytes);
        } catch (const Failure& failure) {
            return error_about(ref, Code::too_large,
                               formatted("stays as it is, since {}", failure.what()),
                               failure.error().fix);
        }
        plan_.bytes_gained += bytes;
        return std::nullopt;
    }

    void run_again(JobId id, const std::vector<IndexSet>& parts) {
        JobView finished = std::move(target_.finished.extract(id).mapped());
        target_.finished_by_task.erase(finished.job.tasks, id);
        std::optional<Job> rest = verbs_.run_again(finished, parts);
        if (rest) keep_finished({.job = std::move(*rest), .submission = finished.submission});
    }

    std::optional<Error> why_not(const JobRef& ref) {
        if (!state_.jobs_named(ref).empty()) {
            if (request_.repeated && (is_requeue(verb_) || verb_ == Verb::resume))
                return std::nullopt;
            return error_about(ref, Code::wrong_state, words().obstacle);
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
    bool was_cancelled(const JobRef& ref, bool names_submission) {
        if (!names_submission)
            return state_.ledger().job(ref.id).value_or(JobView{}).job.state == JobState::cancelled;
        bool found = false;
        state_.each_finished(ref, [&](const IndexSet&, const TaskStatus& status) {
            found = found || status.state == JobState::cancelled;
        });
        return found;
    }

    static constexpr std::int64_t kAllowanceForEach = 4;

    State& state_;
    const Caller& caller_;
    const ActRequest& request_;
    JobMatcher matcher_;
    Verb verb_;
    ActionChecks checks_;
    VerbApplier verbs_;
    Target target_;
    Plan plan_;
    std::int64_t& allowance_;  // the cursor's
};

}  // namespace

void abandon_session(State& state, JobId id, Instant now) {
    const Job* job = state.jobs().find(id);
    if (job == nullptr || job->state != JobState::pending) return;
    cancel_pending(state, *job, "its client had gone", now);
}

ActCursor::ActCursor(State& state, Caller caller, ActRequest request)
    : caller_(std::move(caller)), request_(std::move(request)) {
    if (request_.verb == Verb::approve) {
        reply_ = approve(state, caller_, request_);
        return;
    }
    if (static_cast<std::size_t>(request_.verb) >= kVerbWords.size())
        fail(Code::unsupported, "this controller does not know that action");

    reply_.cluster = state.site().name;
    if (request_.filter.jobs.empty()) {
        search_.emplace(state, request_.filter);
    } else {
        group_named_jobs(state);
    }
}

void ActCursor::group_named_jobs(const State& state) {
    std::vector<std::vector<std::size_t>> groups;
    std::map<JobId, std::size_t> group_of;
    reply_.results.reserve(request_.filter.jobs.size());
    for (const JobRef& ref : request_.filter.jobs) {
        const auto [group, is_new] = group_of.try_emplace(ref.id, groups.size());
        if (is_new) groups.emplace_back();
        groups[group->second].push_back(reply_.results.size());
        reply_.results.push_back({.job = ref});
    }
    if (needs_cancelling_in_order(request_.verb, reply_.results.size()))
        order_for_cancelling(state, reply_.results, groups);

    for (const std::vector<std::size_t>& group : groups) {
        const std::size_t length = std::max(kJobsInStretch, group.size() / kMostStretchesForArray);
        for (std::span rest(group); !rest.empty();) {
            const auto piece = rest.first(std::min(length, rest.size()));
            groups_.emplace_back(piece.begin(), piece.end());
            rest = rest.subspan(piece.size());
        }
    }
}

bool ActCursor::go_on(State& state, Instant now) {
    if (search_) search(state, *search_);
    if (search_) return true;

    if (done_ < found_.size()) {
        act_on_found(state, now);
    } else {
        act_on_groups(state, now);
    }
    return !groups_.empty() || done_ < found_.size();
}

void ActCursor::search(State& state, JobCursor& cursor) {
    const Action action(state, caller_, request_, {}, allowance_);
    const bool has_more = cursor.go_on(state, [&](const JobView& view) {
        const bool is_known = !found_.empty() && found_.back() == view.job.submission;
        if (!is_known && action.is_target(view)) found_.push_back(view.job.submission);
    });
    if (has_more) return;

    search_.reset();
    reply_.results.reserve(found_.size());
}

void ActCursor::act_on_groups(State& state, Instant now) {
    Action action(state, caller_, request_, now, allowance_);
    for (std::size_t done = 0; done < kJobsInStretch && !groups_.empty();) {
        std::vector<ActResult*> results;
        for (const std::size_t position : groups_.front())
            results.push_back(&reply_.results[position]);
        groups_.pop_front();
        action.act_on(results);
        done += results.size();
    }
}

void ActCursor::act_on_found(State& state, Instant now) {
    // The results of a hundred thousand jobs take too long to set up in one piece.
    constexpr std::size_t kResultsInStretch = 10'000;
    const std::size_t results = std::min(found_.size(), reply_.results.size() + kResultsInStretch);
    while (reply_.results.size() < results)
        reply_.results.push_back({.job = {.id = found_[reply_.results.size()]}});
    if (results < found_.size()) return;

    Action action(state, caller_, request_, now, allowance_);
    const bool is_in_order = needs_cancelling_in_order(request_.verb, found_.size());
    for (const std::size_t end = std::min(done_ + kJobsInStretch, results); done_ < end; ++done_) {
        const std::size_t position = is_in_order ? results - 1 - done_ : done_;
        if (is_in_order && is_running(state, found_[position]) != Running::no) {
            groups_.push_back({position});
        } else {
            action.act_on({&reply_.results[position]});
        }
    }
}

ActReply act(State& state, const Caller& caller, const ActRequest& request, Instant now) {
    ActCursor cursor(state, caller, request);
    while (cursor.go_on(state, now)) {
    }
    return cursor.take_reply();
}

}  // namespace berth::controller
