// Cancels, holds, signals, requeues or suspends jobs. Each job named succeeds or fails by itself.
//
// A request may name thousands of one array's tasks, which share a record that is costly to split.
// So the references to one array are checked first, and what they ask for is only planned. The plan
// is carried out when the next array's turn comes, or a reference names a task that is in the plan.
#include "controller/core/actions.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/signal_names.h"
#include "controller/admission/admission.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/dependencies.h"
#include "controller/core/events.h"
#include "controller/core/job_selection.h"
#include "model/redaction.h"
#include "model/runs.h"

namespace berth::controller {
namespace {

constexpr std::size_t kGroupsInStretch = 1000;
constexpr std::size_t kMostRequeued = 10'000;

Event::Kind event_for(Verb verb) {
    switch (verb) {
    case Verb::cancel: return Event::Kind::cancelled;
    case Verb::hold: return Event::Kind::held;
    case Verb::release: return Event::Kind::released;
    case Verb::signal: return Event::Kind::signalled;
    case Verb::requeue:
    case Verb::requeue_held: return Event::Kind::requeued;
    case Verb::suspend: return Event::Kind::suspended;
    case Verb::resume: return Event::Kind::resumed;
    case Verb::approve: return Event::Kind::approved;
    case Verb::exempt: break;
    }
    return Event::Kind::exempted;
}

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

class Action {
public:
    Action(State& state, const Caller& caller, const ActRequest& request, Instant now)
        : state_(state),
          caller_(caller),
          request_(request),
          matcher_(request.filter),
          verb_(request.verb),
          now_(now) {}

    // With no job named, only the caller's own jobs, unless the request asks for others'.
    std::vector<JobRef> targets() const {
        if (!request_.filter.jobs.empty()) return request_.filter.jobs;
        const bool own_only = !request_.everyones && request_.filter.users.empty();
        std::set<JobId> submissions;
        each_job(state_, request_.filter, [&](const JobView& view) {
            if (applies(view.job) && (is_own(view) || !own_only) && passes_filter(view))
                submissions.insert(view.job.submission);
        });
        std::vector<JobRef> refs;
        refs.reserve(submissions.size());
        for (const JobId id : submissions) refs.push_back({.id = id});
        return refs;
    }

    // All the references have the same id.
    void act_on(const std::vector<ActResult*>& results) {
        target_ = {};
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
        bool may_return_to_queue = false;
        bool is_admitted = false;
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
            if (auto error = obstacle(*view, ref)) return error;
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
                    apply(std::move(job), is_own(view));
            }
        }
    }

    const VerbWords& words() const { return kVerbWords.at(static_cast<std::size_t>(verb_)); }
    bool requeues() const { return verb_ == Verb::requeue || verb_ == Verb::requeue_held; }
    bool is_own(const JobView& view) const {
        return view.submission->owner.uid == caller_.user.uid;
    }

    // A requeue runs a job again, which an operator's token does for others only if it may operate.
    bool has_operators_rights() const {
        return requeues() ? may_operate(state_, caller_) : is_operator(state_, caller_);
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
            requeues() && !request_.repeated && !request_.filter.jobs.empty();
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

    std::optional<Error> obstacle(const JobView& view, const JobRef& ref) {
        const Job& job = view.job;
        if (!has_operators_rights()) {
            if (!is_own(view)) {
                Error refusal = someone_elses(ref, view.submission->owner);
                if (is_operator(state_, caller_))
                    refusal.fix = "use a token from: berth token --operate";
                return refusal;
            }
            if (verb_ == Verb::release && !job.operator_hold.empty()) {
                return error_about(ref, Code::denied, "is held because " + job.operator_hold,
                                   "ask an operator to release it");
            }
            const bool would_wake = verb_ == Verb::resume || verb_ == Verb::signal || requeues();
            if (would_wake && job.attempt.suspension == Suspension::by_operator)
                return error_about(ref, Code::denied, "was suspended by an operator",
                                   "ask one to resume it");
        }

        if (verb_ == Verb::release && view.wait == Wait::approval)
            return error_about(ref, Code::wrong_state, "waits for an operator's approval",
                               "one can give it with: berth approve " + ref.text());
        if (verb_ == Verb::signal && view.wait == Wait::out_of_contact) {
            return error_about(ref, Code::unreachable, "is on a node that is out of contact",
                               "try again when 'berth nodes' shows it online");
        }
        return requeues() ? obstacle_to_requeue(view, ref) : std::nullopt;
    }

    std::optional<Error> obstacle_to_requeue(const JobView& view, const JobRef& ref) {
        const Job& job = view.job;
        const auto refuse = [&](std::string_view problem, const char* fix) {
            return error_about(ref, Code::unsupported, problem, fix);
        };
        if (view.spec().session) return refuse("is interactive", "start another");
        if (view.spec().requeue == false)
            return refuse("was submitted as one that must not run twice", "submit it anew");
        if (job.state == JobState::stopping)
            return refuse("is being cancelled", "try again when it has ended");
        const auto& end = job.outcome ? job.outcome : job.attempt.ending;
        if (end && end->cause == Cause::unaccounted)
            return refuse("may still have processes on its node",
                          "make sure that it has none, and submit it anew");

        if (!target_.may_return_to_queue) {
            if (auto error = obstacle_to_waiting(view, ref)) return error;
            target_.may_return_to_queue = true;
        }
        return job.finished() ? obstacle_to_admission(view, ref) : std::nullopt;
    }

    std::optional<Error> obstacle_to_waiting(const JobView& view, const JobRef& ref) const {
        const auto open = state_.entries().find(view.job.submission);
        const bool is_open = open != state_.entries().end();
        if (is_open && open->second.pending_tasks() > 0) return std::nullopt;
        try {
            refuse_circle(state_, *view.submission);
            if (!is_open) refuse_if_crowding(state_, view.submission);
            return std::nullopt;
        } catch (const Failure& failure) {
            return error_about(ref, failure.error().code,
                               formatted("cannot be requeued: {}", failure.what()),
                               failure.error().fix);
        }
    }

    std::optional<Error> obstacle_to_admission(const JobView& view, const JobRef& ref) {
        if (target_.is_admitted || has_operators_rights()) return std::nullopt;
        try {
            Submission today = *view.submission;
            admission::admit(today, state_.site(), state_.nodes(), caller_.identities);
            target_.is_admitted = true;
            return std::nullopt;
        } catch (const Failure& failure) {
            return error_about(ref, Code::denied,
                               formatted("could not be submitted today: {}", failure.what()),
                               "submit it anew");
        }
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
        Job old = finished.job;
        if (old.attempt.started && old.outcome) keep_run(old, *old.outcome, old.state);
        target_.finished_by_task.erase(old.tasks, id);

        const bool has_run = old.attempt.started || old.restarts > old.restarts_before_running;
        const Job pending{
            .submission = old.submission,
            .held = verb_ == Verb::requeue_held || !old.operator_hold.empty(),
            .attempt = {.number = old.attempt.number},
            .restarts = old.restarts + 1,
            .restarts_before_running = has_run ? old.restarts_before_running : old.restarts + 1,
            .first_started = old.first_started.value_or(old.outcome.value_or(Outcome{}).at),
            .operator_hold = old.operator_hold,
            .earlier_runs = old.earlier_runs,
            .own_request = old.own_request};
        std::optional<Job> rest = state_.revive(finished, pending, parts);
        for (const IndexSet& tasks : parts)
            record({.submission = old.submission, .tasks = tasks}, Event::Kind::requeued);
        state_.send_to_back(old.submission);
        if (rest) keep_finished({.job = std::move(*rest), .submission = finished.submission});
    }

    void hold(Job& job, bool own) const {
        job.held = true;
        if (!own) job.is_held_for_account = false;
        if (!own) job.operator_hold = formatted("the operator {} held it", caller_.user.name);
    }

    void record(const Job& job, Event::Kind kind) {
        Event event = event_about(state_, job, kind);
        event.by = caller_.user.name;
        if (kind == Event::Kind::signalled) event.text = signal_name(request_.signal);
        state_.record(std::move(event));
    }

    void cancel(Job job) {
        job.cancelled_by = caller_.user.uid;
        if (job.on_node()) {
            if (job.state == JobState::running) job.is_cancelled_as_success = request_.as_success;
            job.state = JobState::stopping;
            record(job, Event::Kind::cancelled);
            advance(state_, job, now_);
        } else {
            cancel_pending(state_, job, {}, now_, caller_.user.name);
        }
    }

    void apply(Job job, bool own) {
        if (verb_ != Verb::cancel) record(job, event_for(verb_));
        switch (verb_) {
        case Verb::cancel: cancel(job); break;
        case Verb::hold:
            hold(job, own);
            state_.save(job);
            break;
        case Verb::release:
            job.held = false;
            job.operator_hold.clear();
            job.is_held_for_account = false;
            job.broken_nodes.clear();
            state_.save(job);
            break;
        case Verb::signal:
            for (const NodeAllocation& held : job.attempt.allocation)
                state_.send(held.node, Signal{attempt_of(job), request_.signal, request_.target});
            break;
        case Verb::requeue_held:
        case Verb::requeue:
            if (verb_ == Verb::requeue_held) hold(job, own);
            job.attempt.ending = {.cause = Cause::requeued, .at = now_};
            advance(state_, job, now_);
            break;
        case Verb::suspend:
            job.attempt.suspension = std::max(job.attempt.suspension,
                                              own ? Suspension::by_owner : Suspension::by_operator);
            adjust(state_, job);
            break;
        case Verb::resume:
            job.attempt.suspension = Suspension::none;
            adjust(state_, job);
            break;
        case Verb::exempt:
            job.is_idle_exempt = true;
            state_.save(job);
            break;
        case Verb::approve: break;
        }
    }

    std::optional<Error> why_not(const JobRef& ref) {
        if (!state_.jobs_named(ref).empty()) {
            if (request_.repeated && (requeues() || verb_ == Verb::resume)) return std::nullopt;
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
    Instant now_;
    Target target_;
    Plan plan_;
    // How many more times the request may come back to a job. It keeps the work linear when large
    // references overlap.
    std::int64_t allowance_ = 20'000;
};

}  // namespace

void abandon_session(State& state, JobId id, Instant now) {
    const auto found = state.jobs().find(id);
    if (found == state.jobs().end() || found->second.state != JobState::pending) return;
    cancel_pending(state, found->second, "its client had gone", now);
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
    std::map<JobId, std::size_t> group_of;
    for (JobRef& ref : Action(state, caller_, request_, {}).targets()) {
        const auto [group, is_new] = group_of.try_emplace(ref.id, groups_.size());
        if (is_new) groups_.emplace_back();
        groups_[group->second].push_back(reply_.results.size());
        reply_.results.push_back({.job = std::move(ref)});
    }

    // Jobs may start between stretches. So the newest are cancelled first, or each would take the
    // place of an older job, or be freed by its end, only to be cancelled a moment later.
    if (groups_.size() > kGroupsInStretch && request_.verb == Verb::cancel) {
        std::ranges::sort(groups_, std::greater(),
                          [&](const auto& group) { return reply_.results[group.front()].job.id; });
    }
}

bool ActCursor::go_on(State& state, Instant now) {
    Action action(state, caller_, request_, now);
    for (std::size_t done = 0; done < kGroupsInStretch && !groups_.empty(); ++done) {
        std::vector<ActResult*> results;
        for (const std::size_t position : groups_.front())
            results.push_back(&reply_.results[position]);
        groups_.pop_front();
        action.act_on(results);
    }
    return !groups_.empty();
}

ActReply act(State& state, const Caller& caller, const ActRequest& request, Instant now) {
    ActCursor cursor(state, caller, request);
    while (cursor.go_on(state, now)) {
    }
    return cursor.take_reply();
}

}  // namespace berth::controller
