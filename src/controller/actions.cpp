// Cancels, holds, releases or signals jobs. Each job named succeeds or fails by itself.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "controller/attempts.h"
#include "controller/controller.h"

namespace berth {
namespace {

bool applies(Verb verb, const Job& job) {
    if (verb == Verb::cancel) return true;
    return verb == Verb::signal ? job.on_node() : job.state == JobState::pending;
}

Error error_about(const JobRef& ref, Code code, std::string_view problem, std::string fix = {}) {
    return {.code = code,
            .message = formatted("job {} {}", ref.text(), problem),
            .fix = std::move(fix),
            .subject = ref.text()};
}

class Action {
public:
    Action(State& state, const Caller& caller, const ActRequest& request, Instant now)
        : state_(state), caller_(caller), request_(request), now_(now) {}

    // With no job named, only the caller's own, unless others are asked for.
    std::vector<JobRef> targets() const {
        if (!request_.filter.jobs.empty()) return request_.filter.jobs;
        const bool own_only = !request_.everyones && request_.filter.users.empty();
        std::set<JobId> submissions;
        for (const JobView& view : list_jobs(state_, request_.filter)) {
            if (applies(request_.verb, view.job) && (is_own(view) || !own_only)) {
                submissions.insert(view.job.submission);
            }
        }
        std::vector<JobRef> refs;
        refs.reserve(submissions.size());
        for (const JobId id : submissions) refs.push_back({.id = id});
        return refs;
    }

    std::optional<Error> act_on(const JobRef& ref) {
        const std::vector<JobView> found = unfinished_jobs(state_, ref);
        bool filtered_out = !found.empty();
        bool acted = false;
        bool as_operator = false;
        for (const JobView& view : found) {
            if (!passes(view, request_.filter)) continue;
            filtered_out = false;
            if (!applies(request_.verb, view.job)) continue;
            if (auto error = obstacle(view, ref)) return error;
            as_operator = as_operator || !is_own(view) || !view.job.operator_hold.empty();
            apply(state_.split(view.job, view.job.tasks.shared_with(ref.tasks)), is_own(view));
            acted = true;
        }
        if (as_operator) record(ref, found.front());
        return acted || filtered_out ? std::nullopt : why_not(ref);
    }

private:
    bool is_own(const JobView& view) const {
        return view.submission->owner.uid == caller_.user.uid;
    }

    std::optional<Error> obstacle(const JobView& view, const JobRef& ref) const {
        if (!is_operator(state_, caller_)) {
            if (!is_own(view)) {
                return error_about(ref, Code::denied, "belongs to " + view.submission->owner.name,
                                   "ask them, or an operator");
            }
            if (request_.verb == Verb::release && !view.job.operator_hold.empty()) {
                return error_about(ref, Code::denied, "is held because " + view.job.operator_hold,
                                   "ask an operator to release it");
            }
        }
        if (request_.verb == Verb::signal && view.wait == Wait::out_of_contact) {
            return error_about(ref, Code::unreachable, "is on a node that is out of contact",
                               "try again when 'berth nodes' shows it online");
        }
        return std::nullopt;
    }

    void apply(Job job, bool own) {
        if (request_.verb == Verb::signal) {
            for (const Share& share : job.allocation) {
                state_.effects.orders.emplace_back(
                    share.node, Signal{attempt_of(job), request_.signal, request_.target});
            }
            return;
        }
        if (request_.verb == Verb::hold) {
            job.held = true;
            if (!own) job.operator_hold = formatted("the operator {} held it", caller_.user.name);
        } else if (request_.verb == Verb::release) {
            job.held = false;
            job.operator_hold.clear();
            job.broken_nodes.clear();
        } else if (job.on_node()) {
            job.state = JobState::stopping;
            return advance(state_, job, now_);
        } else {
            job.state = JobState::cancelled;
            job.outcome = {.cause = Cause::cancelled, .at = now_};
        }
        state_.save(job);
    }

    void record(const JobRef& ref, const JobView& view) {
        constexpr std::array kVerbs{"cancel", "hold", "release", "signal"};
        audit(state_, caller_,
              formatted("{} job {} of {}", kVerbs.at(static_cast<std::size_t>(request_.verb)),
                        ref.text(), view.submission->owner.name));
    }

    std::optional<Error> why_not(const JobRef& ref) const {
        if (is_unfinished(state_, ref)) {
            return error_about(
                ref, Code::wrong_state,
                request_.verb == Verb::signal ? "is not running" : "has already started");
        }
        const auto finished = list_jobs(state_, {.jobs = {ref}});
        if (finished.empty()) return no_such_job(ref);
        const auto cancelled = [](const JobView& view) {
            return view.job.state == JobState::cancelled;
        };
        if (request_.repeated && request_.verb == Verb::cancel &&
            std::ranges::any_of(finished, cancelled)) {
            return std::nullopt;
        }
        return error_about(ref, Code::job_finished, "has already finished");
    }

    State& state_;
    const Caller& caller_;
    const ActRequest& request_;
    Instant now_;
};

}  // namespace

void abandon_session(State& state, JobId id, Instant now) {
    const auto found = state.jobs.find(id);
    if (found == state.jobs.end() || found->second.state != JobState::pending) return;
    Job job = found->second;
    job.state = JobState::cancelled;
    job.outcome = {.cause = Cause::cancelled, .detail = "its client had gone", .at = now};
    state.save(job);
}

ActReply act(State& state, const Caller& caller, const ActRequest& request, Instant now) {
    if (request.verb > Verb::signal) {
        fail(Code::unsupported, "this controller does not know that action");
    }
    Action action(state, caller, request, now);
    ActReply reply{.cluster = state.site.name};
    for (const JobRef& ref : action.targets()) reply.results.push_back({ref, action.act_on(ref)});
    return reply;
}

}  // namespace berth
