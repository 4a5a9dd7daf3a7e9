#include "controller/core/action_checks.h"

#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/core/adoption.h"
#include "controller/core/controller.h"
#include "controller/core/dependencies.h"

namespace berth::controller {

// A requeue runs a job again, which an operator's token does for others only if it may operate.
bool ActionChecks::has_operators_rights() const {
    return is_requeue(verb_) ? may_operate(state_, caller_) : is_operator(state_, caller_);
}

std::optional<Error> ActionChecks::obstacle(const JobView& view, const JobRef& ref) {
    const Job& job = view.job;
    if (!has_operators_rights()) {
        if (view.submission->owner.uid != caller_.user.uid) {
            Error refusal = someone_elses(ref, view.submission->owner);
            if (is_operator(state_, caller_))
                refusal.fix = "use a token from: berth token --operate";
            return refusal;
        }
        if (verb_ == Verb::release && !job.operator_hold.empty()) {
            return error_about(ref, Code::denied, "is held because " + job.operator_hold,
                               "ask an operator to release it");
        }
        const bool would_wake = verb_ == Verb::resume || verb_ == Verb::signal || is_requeue(verb_);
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
    return is_requeue(verb_) ? obstacle_to_requeue(view, ref) : std::nullopt;
}

std::optional<Error> ActionChecks::obstacle_to_requeue(const JobView& view, const JobRef& ref) {
    const Job& job = view.job;
    const auto refuse = [&](std::string_view problem, const char* fix) {
        return error_about(ref, Code::unsupported, problem, fix);
    };
    if (view.spec().session) return refuse("is interactive", "start another");
    if (view.spec().requeue == false)
        return refuse("was submitted as one that must not run twice", "submit it anew");
    if (auto lack = lack_of_payload(*view.submission, ref)) return lack;
    if (job.state == JobState::stopping)
        return refuse("is being cancelled", "try again when it has ended");
    const auto& end = job.outcome ? job.outcome : job.attempt.ending;
    if (end && end->cause == Cause::unaccounted)
        return refuse("may still have processes on its node",
                      "make sure that it has none, and submit it anew");

    if (!passed_.may_return_to_queue) {
        if (auto error = obstacle_to_waiting(view, ref)) return error;
        passed_.may_return_to_queue = true;
    }
    return job.finished() ? obstacle_to_admission(view, ref) : std::nullopt;
}

std::optional<Error> ActionChecks::obstacle_to_waiting(const JobView& view,
                                                       const JobRef& ref) const {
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

std::optional<Error> ActionChecks::obstacle_to_admission(const JobView& view, const JobRef& ref) {
    if (passed_.is_admitted || has_operators_rights()) return std::nullopt;
    try {
        Submission today = *view.submission;
        admission::admit(today, state_.site(), state_.nodes(), caller_.identities);
        passed_.is_admitted = true;
        return std::nullopt;
    } catch (const Failure& failure) {
        return error_about(ref, Code::denied,
                           formatted("could not be submitted today: {}", failure.what()),
                           "submit it anew");
    }
}

}  // namespace berth::controller
