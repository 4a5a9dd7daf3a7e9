// Accepts a job. A request that repeats an earlier one's key gets that one's receipt.
#include "controller/controller.h"
#include "controller/dependencies.h"
#include "rules/admission.h"

namespace berth {
namespace {

Receipt receipt_for(const State& state, const Submission& submission) {
    return {submission.id, submission.spec.queue, state.site.name, submission.findings};
}

}  // namespace

Receipt submit(State& state, const Caller& caller, const SubmitRequest& request, Instant now) {
    if (const auto earlier = state.ledger.submitted_with(caller.user.uid, request.key)) {
        return receipt_for(state, *state.ledger.family(*earlier).at(0).submission);
    }

    auto submission = std::make_shared<Submission>(
        Submission{.owner = caller.user, .submitted = now, .findings = request.findings});
    JobSpec& spec = submission->spec;
    spec = request.spec;
    keep_off_trusted_hosts(state, caller, spec.resources);
    spec = admit(spec, state.site, state.nodes, caller.identities, submission->findings);
    spec.dependency = resolve(state, spec.dependency, caller.user.uid, now);

    const JobId id = submission->id = ++state.last_id;
    state.ledger.add(*submission, request.payload, request.key);
    state.enter(submission, now);
    state.save({.id = id, .submission = id, .tasks = spec.array, .held = spec.hold});
    return receipt_for(state, *submission);
}

}  // namespace berth
