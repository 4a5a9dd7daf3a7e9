// Cancels, holds, releases or signals jobs. Each job named succeeds or fails by itself.
#include <algorithm>

#include "base/format.h"
#include "controller/controller.h"

namespace berth {
namespace {

bool applies(Verb verb, const Job& job) {
    if (verb == Verb::cancel) return true;
    return verb == Verb::signal ? job.on_node() : job.state == JobState::pending;
}

void apply(State& state, const ActRequest& request, Job job, Instant now) {
    if (request.verb == Verb::signal) {
        return state.order(job, Signal{attempt_of(job), request.signal, request.target});
    }
    if (request.verb != Verb::cancel) {
        job.held = request.verb == Verb::hold;
    } else if (job.on_node()) {
        job.state = JobState::stopping;
        state.order(job, Stop{attempt_of(job)});
    } else {
        job.state = JobState::cancelled;
        job.outcome = {.cause = Cause::cancelled, .at = now};
    }
    state.save(job);
}

Error why_not(State& state, const JobRef& ref, Verb verb) {
    const auto error = [&](Code code, std::string_view problem) {
        return Error{.code = code,
                     .message = formatted("job {} {}", ref.text(), problem),
                     .subject = ref.text()};
    };
    if (is_unfinished(state, ref)) {
        return error(Code::wrong_state,
                     verb == Verb::signal ? "is not running" : "has already started");
    }
    if (!list_jobs(state, {.jobs = {ref}}).empty())
        return error(Code::job_finished, "has already finished");
    return no_such_job(ref);
}

std::optional<Error> act_on(State& state, const ActRequest& request, const JobRef& ref,
                            Instant now) {
    const std::vector<JobView> found = unfinished_jobs(state, ref);
    bool filtered_out = !found.empty();
    bool acted = false;
    for (const JobView& view : found) {
        if (!passes(view, request.filter)) continue;
        filtered_out = false;
        if (!applies(request.verb, view.job)) continue;
        if (request.verb == Verb::signal &&
            !state.spools.contains(view.job.allocation.front().node)) {
            return Error{.code = Code::unreachable,
                         .message = "the job's node is out of contact",
                         .fix = "start it with: berth up"};
        }
        apply(state, request, state.split(view.job, view.job.tasks.shared_with(ref.tasks)), now);
        acted = true;
    }
    if (acted || filtered_out) return std::nullopt;
    if (request.repeated && request.verb == Verb::cancel &&
        !list_jobs(state, {.jobs = {ref}, .states = {JobState::cancelled}}).empty()) {
        return std::nullopt;
    }
    return why_not(state, ref, request.verb);
}

}  // namespace

ActReply act(State& state, const ActRequest& request, Instant now) {
    if (request.verb > Verb::signal)
        fail(Code::unsupported, "this controller does not know that action");
    std::vector<JobRef> targets = request.filter.jobs;
    if (targets.empty()) {
        std::set<JobId> submissions;
        for (const JobView& view : list_jobs(state, request.filter)) {
            if (applies(request.verb, view.job)) submissions.insert(view.job.submission);
        }
        for (const JobId id : submissions) targets.push_back({.id = id});
    }
    ActReply reply{.cluster = state.site.name};
    for (const JobRef& ref : targets)
        reply.results.push_back({ref, act_on(state, request, ref, now)});
    return reply;
}

}  // namespace berth
