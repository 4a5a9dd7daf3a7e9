// Cancels, holds, signals, requeues or suspends jobs. Each job named succeeds or fails by itself.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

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
        : state_(state), caller_(caller), request_(request), verb_(request.verb), now_(now) {}

    // With no job named, only the caller's own jobs, unless the request asks for others'.
    std::vector<JobRef> targets() const {
        if (!request_.filter.jobs.empty()) return request_.filter.jobs;
        const bool own_only = !request_.everyones && request_.filter.users.empty();
        std::set<JobId> submissions;
        each_job(state_, request_.filter, [&](const JobView& view) {
            if (applies(view.job) && (is_own(view) || !own_only))
                submissions.insert(view.job.submission);
        });
        std::vector<JobRef> refs;
        refs.reserve(submissions.size());
        for (const JobId id : submissions) refs.push_back({.id = id});
        return refs;
    }

    std::optional<Error> act_on(const JobRef& ref) {
        std::vector<JobView> found = candidates(ref);
        const bool any_found = !found.empty();
        std::erase_if(found, [&](const JobView& view) { return !passes(view, request_.filter); });
        if (any_found && found.empty()) return std::nullopt;
        std::erase_if(found, [&](const JobView& view) { return !applies(view.job); });
        if (found.empty()) return why_not(ref);

        bool as_operator = false;
        for (const JobView& view : found) {
            if (auto error = obstacle(view, ref)) return error;
            as_operator = as_operator || !is_own(view) || !view.job.operator_hold.empty();
        }
        for (const JobView& view : found) {
            const IndexSet tasks = view.job.tasks.shared_with(ref.tasks);
            if (view.job.finished()) {
                run_again(view, tasks);
            } else {
                apply(state_.split(state_.job(view.job.id), tasks), is_own(view));
            }
        }
        if (as_operator) {
            audit(state_, caller_,
                  formatted("{} job {} of {}", words().name, ref.text(),
                            found.front().submission->owner.name));
        }
        return std::nullopt;
    }

private:
    const VerbWords& words() const { return kVerbWords.at(static_cast<std::size_t>(verb_)); }
    bool requeues() const { return verb_ == Verb::requeue || verb_ == Verb::requeue_held; }
    bool is_own(const JobView& view) const {
        return view.submission->owner.uid == caller_.user.uid;
    }

    std::vector<JobView> candidates(const JobRef& ref) {
        std::vector<JobView> found = unfinished_jobs(state_, ref);
        // Only a requeue can apply to finished jobs, and not a repeated requeue: the earlier copy
        // of the request may have taken effect, and the job have run and finished since.
        if (!requeues() || request_.repeated || request_.filter.jobs.empty()) return found;
        // An array's last task has the array's id. While any task is unfinished, that id does not
        // mean the finished tasks.
        if (ref.tasks.empty() && !found.empty() && request_.filter.states.empty()) return found;

        const auto [family, is_new] = families_.try_emplace(ref.id);
        if (is_new) family->second = state_.ledger().family(ref.id);
        for (const JobView& view : family->second) {
            if (view.job.finished() && view.job.matches(ref) &&
                !state_.jobs().contains(view.job.id))
                found.push_back(view);
        }
        return found;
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

    std::optional<Error> obstacle(const JobView& view, const JobRef& ref) const {
        const Job& job = view.job;
        if (!is_operator(state_, caller_)) {
            if (!is_own(view)) return someone_elses(ref, view.submission->owner);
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

    std::optional<Error> obstacle_to_requeue(const JobView& view, const JobRef& ref) const {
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

        if (!job.finished() || is_operator(state_, caller_)) return std::nullopt;
        try {
            Submission today = *view.submission;
            admission::admit(today, state_.site(), state_.nodes(), caller_.identities);
            return std::nullopt;
        } catch (const Failure& failure) {
            return error_about(ref, Code::denied,
                               formatted("could not be submitted today: {}", failure.what()),
                               "submit it anew");
        }
    }

    void run_again(const JobView& finished, const IndexSet& tasks) {
        const Job& old = finished.job;
        if (old.size() > 1) families_.clear();  // the job is about to be split
        state_.revive(finished, {.id = old.id,
                                 .submission = old.submission,
                                 .tasks = tasks.empty() ? old.tasks : tasks,
                                 .held = verb_ == Verb::requeue_held || !old.operator_hold.empty(),
                                 .attempt = {.number = old.attempt.number},
                                 .restarts = old.restarts + 1,
                                 .first_started =
                                     old.first_started.value_or(old.outcome.value_or(Outcome{}).at),
                                 .operator_hold = old.operator_hold});
        state_.send_to_back(old.submission);
    }

    void hold(Job& job, bool own) const {
        job.held = true;
        if (!own) job.operator_hold = formatted("the operator {} held it", caller_.user.name);
    }

    void cancel(Job job) {
        job.cancelled_by = caller_.user.uid;
        if (job.on_node()) {
            job.state = JobState::stopping;
            advance(state_, job, now_);
        } else {
            cancel_pending(state_, job, {}, now_);
        }
    }

    void apply(Job job, bool own) {
        switch (verb_) {
        case Verb::cancel: cancel(job); break;
        case Verb::hold:
            hold(job, own);
            state_.save(job);
            break;
        case Verb::release:
            job.held = false;
            job.operator_hold.clear();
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

    std::optional<Error> why_not(const JobRef& ref) const {
        if (is_unfinished(state_, ref)) {
            if (request_.repeated && (requeues() || verb_ == Verb::resume)) return std::nullopt;
            return error_about(ref, Code::wrong_state, words().obstacle);
        }

        const auto finished = list_jobs(state_, {.jobs = {ref}});
        if (finished.empty()) return no_such_job(ref);
        const auto cancelled = [](const JobView& view) {
            return view.job.state == JobState::cancelled;
        };
        if (request_.repeated && verb_ == Verb::cancel && std::ranges::any_of(finished, cancelled))
            return std::nullopt;
        return error_about(ref, Code::job_finished, "has already finished");
    }

    State& state_;
    const Caller& caller_;
    const ActRequest& request_;
    Verb verb_;
    Instant now_;
    std::map<JobId, std::vector<JobView>> families_;  // so that each array is read only once
};

}  // namespace

void abandon_session(State& state, JobId id, Instant now) {
    const auto found = state.jobs().find(id);
    if (found == state.jobs().end() || found->second.state != JobState::pending) return;
    cancel_pending(state, found->second, "its client had gone", now);
}

ActReply act(State& state, const Caller& caller, const ActRequest& request, Instant now) {
    if (request.verb == Verb::approve) return approve(state, caller, request);
    if (static_cast<std::size_t>(request.verb) >= kVerbWords.size()) {
        fail(Code::unsupported, "this controller does not know that action");
    }

    Action action(state, caller, request, now);
    ActReply reply{.cluster = state.site().name};
    for (const JobRef& ref : action.targets()) reply.results.push_back({ref, action.act_on(ref)});
    return reply;
}

}  // namespace berth::controller
