// An operator lets a job go that one of the site's rules has held.
#include "base/format.h"
#include "controller/core/controller.h"
#include "controller/core/events.h"

namespace berth::controller {
namespace {

std::optional<Error> approve_job(State& state, const Caller& caller, const JobRef& ref,
                                 bool repeated) {
    const std::vector<JobId> named = state.jobs_named(ref);
    if (named.empty()) {
        if (!state.knows(ref)) return no_such_job(ref);
        if (repeated) return std::nullopt;
        return error_about(ref, Code::job_finished, "has already finished");
    }

    auto approved =
        std::make_shared<Submission>(*state.entry(state.job(named.front()).submission).submission);
    const Strings rules = std::exchange(approved->awaited, {});
    if (rules.empty()) {
        if (repeated) return std::nullopt;
        return error_about(ref, Code::wrong_state, "does not wait for approval");
    }
    if (!ref.tasks.empty())
        return error_about(ref, Code::unsupported, "is part of an array",
                           formatted("approve the whole array, {}", approved->id));

    for (Finding& finding : approved->findings) {
        if (is_among(finding.rule, rules))
            finding = {.rule = finding.rule,
                       .message = formatted("{} approved the job", caller.user.name)};
    }
    state.amend(approved);
    Event event = event_about(state, {.submission = approved->id}, Event::Kind::approved);
    event.by = caller.user.name;
    event.text = "despite " + join(rules, " and ");
    state.record(std::move(event));
    for (const JobId id : named) state.announce(state.job(id));
    audit(state, caller,
          formatted("approve job {} of {}, despite {}", approved->id, approved->owner.name,
                    join(rules, " and ")));
    return std::nullopt;
}

}  // namespace

ActReply approve(State& state, const Caller& caller, const ActRequest& request) {
    ActReply reply{.cluster = state.site().name};
    for (const JobRef& ref : request.filter.jobs)
        reply.results.push_back({ref, approve_job(state, caller, ref, request.repeated)});
    return reply;
}

}  // namespace berth::controller
