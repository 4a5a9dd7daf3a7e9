// Accepts a job. A request that repeats an earlier request's key gets the earlier receipt.
#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/admission/site_rules.h"
#include "controller/admission/targets.h"
#include "controller/core/controller.h"
#include "controller/core/dependencies.h"
#include "controller/core/events.h"
#include "model/asked.h"
#include "model/redaction.h"
#include "model/rule_id.h"
#include "model/wording.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

Receipt receipt_for(const State& state, const Submission& submission) {
    return {.id = submission.id,
            .queue = submission.spec.queue,
            .cluster = state.site().name,
            .findings = submission.findings};
}

Submission admitted(const State& state, const Caller& caller, const JobSpec& spec,
                    const Findings& findings) {
    Submission submission{.owner = caller.user,
                          .spec = spec,
                          .findings = findings,
                          .groups = admission::groups_to_keep(state.site(), caller.identities)};
    submission.spec.defaulted.clear();
    if (spec.nice < 0 && !is_operator(state, caller)) {
        submission.spec.nice = 0;
        submission.findings.push_back(
            {.rule = rule_name(RuleId::no_effect),
             .message = "only an operator may give a negative nice value"});
    }
    keep_off_trusted_hosts(state, caller, submission.spec.resources);
    submission.asked = std::make_shared<Asked>(asked_in(submission.spec));
    confine_to_reservation(state, submission);
    admission::admit(submission, state.site(), state.nodes(), caller.identities);
    return submission;
}

// Puts `condition` in the place of an `appointed` condition of the dependency. Returns false if
// there is none.
bool fill_appointment(Dependency& dependency, const Condition& condition) {
    auto& operands = dependency.operands;
    const auto open = std::ranges::find_if(
        operands, [](const Dependency& one) { return one.leaf.milestone == Milestone::appointed; });
    if (open == operands.end()) return false;
    open->leaf.at_least = open->leaf.at_least.value_or(1) - 1;
    if (open->leaf.at_least <= 0) operands.erase(open);
    operands.push_back(Dependency::of(condition));
    return true;
}

// The jobs that are to wait for `submission`, as they will be once it is in the queue.
std::map<JobId, Submission> followers_of(const State& state, const Submission& submission) {
    std::map<JobId, Submission> followers;
    std::set<JobId> ids;
    for (const Condition& named : submission.spec.precedes) {
        const auto entry = state.entries().find(named.job.id);
        const bool is_own = entry != state.entries().end() &&
                            entry->second.submission->owner.uid == submission.owner.uid;
        bool was_expected = false;
        if (is_own) {
            Submission& follower =
                followers.try_emplace(named.job.id, *entry->second.submission).first->second;
            was_expected =
                fill_appointment(follower.spec.dependency,
                                 {.milestone = named.milestone, .job = {.id = submission.id}});
        }
        if (!was_expected) {
            fail({.code = Code::bad_dependency,
                  .message = formatted(
                      "job {} is not a job of yours that waits to be told what it depends on",
                      named.job.id),
                  .fix = "submit that job first, with depend=on:COUNT",
                  .subject = named.job.text()});
        }
        ids.insert(named.job.id);
    }
    refuse_circle(state, submission, ids);
    return followers;
}

void warn_if_hopeless(State& state, JobId id) {
    const JobView view = state.view(state.job(id));
    if (view.wait != Wait::dependency_never) return;
    auto warned = std::make_shared<Submission>(*view.submission);
    warned->findings.push_back({.rule = rule_name(RuleId::hopeless_dependency),
                                .severity = Severity::warning,
                                .message = explain_wait(view),
                                .fix = "cancel the job, or change its dependency"});
    state.amend(warned);
}

// A node that is out of contact now is looked at if the job is placed on it.
void refuse_if_agents_are_too_old(const State& state, const Submission& submission) {
    for (const Node& node : state.nodes()) {
        if (!node.online) continue;
        const std::string_view lacking = beyond_agent(node, submission.spec);
        const auto has_node = [&](const std::string& name) {
            const Queue* queue = state.site().find_queue(name);
            return queue != nullptr && queue->has(node);
        };
        if (lacking.empty() || std::ranges::none_of(submission.queues(), has_node)) continue;

        fail(Code::unsupported,
             formatted("{} has an older berth, which would pass over the job's {}", node.name,
                       lacking),
             "submit the job once the administrator has upgraded that node");
    }
}

}  // namespace

std::string_view beyond_agent(const Node& node, const JobSpec& spec) {
    if (node.agent_generation >= kGenerationWithSnapshots) return {};
    if (spec.snapshot) return "snapshot";
    if (spec.health_check) return "health check";
    if (spec.streams.has_slurm_codes) return "% codes in --output";
    if (spec.repeats.continuations > 0 || warns_handlers(spec))
        return "signal before its time limit";
    if (!node.boot_id.empty()) return {};

    // An agent that tells no boot id is older still.
    const JobSpec newer{
        .program = {.group = spec.program.group}, .limits = spec.limits, .staging = spec.staging};
    static const auto kAsksForNothing = encode(Request(SubmitRequest{}));
    const bool is_plain = encode(Request(SubmitRequest{.spec = newer})) == kAsksForNothing;
    return is_plain ? "" : "staging, limits or group";
}

void refuse_if_crowding(const State& state, const User& owner, std::size_t more_bytes) {
    constexpr std::size_t kMostMib = 256;
    if (more_bytes == 0 || state.weight_of(owner.uid) + more_bytes <= kMostMib << 20U) return;
    // Each dialect words this code as its scheduler's limit on submissions.
    fail(Code::site_rule,
         formatted("the unfinished jobs of {} would take more than {} MiB of the controller's "
                   "memory",
                   owner.name, kMostMib),
         "wait for some to end, or cancel them; an array of any size counts as one job");
}

void refuse_if_crowding(const State& state, const std::shared_ptr<const Submission>& submission) {
    const auto entry = state.entries().find(submission->id);
    const std::size_t before =
        entry == state.entries().end() ? 0 : entry->second.submission.weight();
    const std::size_t after = PackedSubmission(submission).weight();
    if (after > before) refuse_if_crowding(state, submission->owner, after - before);
}

Preview preview(const State& state, const Caller& caller, const JobSpec& spec) {
    const Submission submission = admitted(state, caller, spec, {});
    Preview whole = admission::preview_of(submission.spec, state.site(), state.nodes());
    for (const Alternative& other : submission.alternatives)
        std::ranges::copy(admission::targets_in(*state.site().find_queue(other.queue),
                                                &other.resources, state.nodes()),
                          std::back_inserter(whole.targets));
    return whole;
}

Receipt submit(State& state, const Caller& caller, const SubmitRequest& request, Instant now,
               std::optional<TrialForecast>* trial) {
    if (const auto earlier = state.ledger().submitted_with(caller.user.uid, request.key)) {
        Receipt receipt = receipt_for(state, *state.find_submission(*earlier));
        receipt.is_repeat = true;
        return receipt;
    }

    const JobId id = state.last_id() + 1;
    auto submission =
        std::make_shared<Submission>(admitted(state, caller, request.spec, request.findings));
    submission->id = id;
    submission->submitted = now;
    JobSpec& spec = submission->spec;
    note_if_name_is_private(spec, request.payload.script);
    refuse_if_too_late(spec, now);
    refuse_if_agents_are_too_old(state, *submission);
    spec.dependency = resolve(state, spec, caller.user.uid, now);
    const auto followers = followers_of(state, *submission);
    refuse_if_crowding(state, submission);
    if (request.trial) {
        if (trial != nullptr) trial->emplace(submission);
        return receipt_for(state, *submission);
    }

    state.add(submission, request.payload, request.key);
    record_submission(state, *submission);
    for (const auto& [number, follower] : followers)
        state.amend(std::make_shared<Submission>(follower));
    warn_if_hopeless(state, id);
    return receipt_for(state, *state.entry(id).submission);
}

}  // namespace berth::controller
