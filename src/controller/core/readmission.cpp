#include "controller/core/readmission.h"

#include "base/format.h"
#include "base/suggest.h"
#include "controller/admission/admission.h"
#include "controller/admission/entitlement.h"
#include "controller/core/change_fields.h"
#include "controller/core/controller.h"
#include "model/asked.h"
#include "model/redaction.h"
#include "model/rule_id.h"
#include "model/site_resources.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

bool changes_what_is_asked(const JobChange& change) {
    return change.queue || change.account || change.qos || change.resources || change.time_limit;
}

// What the job would get, in a form that can be compared. How it was phrased is left out.
std::string terms_of(const Submission& submission) {
    Submission terms{.alternatives = submission.alternatives};
    ask_again(terms.spec, asked_in(submission.spec));
    const auto unphrase = [](Resources& resources) {
        resources.phrasing = {};
        resources.cpus_are_named = false;
    };
    unphrase(terms.spec.resources);
    for (Alternative& other : terms.alternatives) unphrase(other.resources);
    return encode(terms);
}

// The rules that would hold the changed job, but that an operator has already waived for it. An
// approval stands only while the job would get the same.
Strings still_approved(const Submission& before, const Submission& after) {
    if (after.awaited.empty() || terms_of(before) != terms_of(after)) return {};
    Strings rules = after.awaited;
    std::erase_if(rules, [&](const std::string& rule) {
        return is_among(rule, before.awaited) ||
               std::ranges::find(before.findings, rule, &Finding::rule) == before.findings.end();
    });
    return rules;
}

bool is_from_admission(const Site& site, const Finding& finding) {
    return find_named(site.policy, finding.rule) != nullptr ||
           has_rule(finding, RuleId::unused_queue) || has_rule(finding, RuleId::unknown_name) ||
           is_about_countable(finding.cause) ||
           (has_rule(finding, RuleId::no_effect) && finding.cause == Code::bad_qos) ||
           (has_any_rule(finding, {RuleId::whole_gpu, RuleId::no_effect}) &&
            finding.cause == Code::short_of_gpus);
}

// The job's files were checked against the old queue's nodes.
void warn_of_architecture(const State& state, const JobSpec& before, Submission& after) {
    const auto architectures_of = [&](const std::string& name) {
        std::set<std::string> found;
        const Queue* queue = state.site().find_queue(name);
        for (const Node& node : state.nodes()) {
            if (queue != nullptr && queue->has(node)) found.insert(node.hardware.architecture);
        }
        return found;
    };
    const auto old = architectures_of(before.queue);
    for (const auto& architecture :
         before.queue == after.spec.queue ? old : architectures_of(after.spec.queue)) {
        if (old.empty() || old.contains(architecture)) continue;
        after.findings.push_back(
            {.rule = rule_name(RuleId::other_architecture),
             .severity = Severity::warning,
             .message = formatted("queue {} has {} nodes, and the job was checked only for {}",
                                  after.spec.queue, architecture, *old.begin()),
             .fix = formatted("try its script with: berth check --queue {} SCRIPT",
                              after.spec.queue)});
    }
}

// Nobody means to move a job to a queue that is not there, even where the site accepts such names.
void require_queues(const Site& site, const std::string& list) {
    for (const std::string& name : items(list)) {
        if (site.find_queue(name) != nullptr) continue;
        fail({.code = Code::unknown_queue,
              .message = "there is no queue " + in_quotes(name),
              .fix = suggestion(name, names_in(site.queues)),
              .subject = name});
    }
}

Asked asked_after(const State& state, const Caller& caller, const Submission& before,
                  const JobChange& change) {
    Asked asked = asked_of(before);
    // An older release kept no note of whether the job's QOS came from its queue.
    const Queue* queue = state.site().find_queue(before.spec.queue);
    if (!before.asked && queue != nullptr && !queue->qos.empty()) asked.qos.clear();

    if (change.queue) require_queues(state.site(), *change.queue);
    asked.queue = change.queue.value_or(asked.queue);
    asked.account = change.account.value_or(asked.account);
    asked.qos = change.qos.value_or(asked.qos);
    asked.resources = change.resources.value_or(asked.resources);
    if (change.time_limit) asked.time_limit = change.time_limit;
    if (change.time_limit == kDefaultTimeLimit) asked.time_limit.reset();
    keep_off_trusted_hosts(state, caller, asked.resources);
    return asked;
}

// The queues of `list` that the job has already, or that its owner may use.
std::string open_to_owner(const Site& site, const Submission& before, const std::string& list) {
    Strings names = items(list);
    std::erase_if(names, [&](const std::string& name) {
        const Queue* queue = site.find_queue(name);
        return queue != nullptr && queue->allow && !is_among("*", *queue->allow) &&
               !before.is_from(*queue->allow) && !is_among(name, before.queues());
    });
    return join(names, ",");
}

// A reservation that has ended no longer binds the job.
void follow_reservation(const State& state, Submission& submission) {
    if (find_named(state.reservations(), submission.spec.reservation) == nullptr)
        submission.spec.reservation.clear();
    confine_to_reservation(state, submission);
}

void admit_again(const State& state, const Caller& caller, const Submission& before,
                 const JobChange& change, Submission& after) {
    const Site& site = state.site();
    after.asked = std::make_shared<Asked>(asked_after(state, caller, before, change));
    ask_again(after.spec, *after.asked);
    follow_reservation(state, after);

    // An operator may put a job anywhere, but only by naming the queue.
    const bool by_operator = is_operator(state, caller);
    if (by_operator && !change.queue)
        after.spec.queue = open_to_owner(site, before, after.spec.queue);
    admission::admit(after, site, state.nodes(),
                     by_operator ? site.everyone_allowed() : caller.identities);
}

}  // namespace

Readmission after_change(const State& state, const Caller& caller, const Submission& before,
                         const JobChange& change) {
    const Site& site = state.site();
    Submission after = before;
    Findings kept = std::exchange(after.findings, {});
    keep_name_private(after);
    after.spec = with_change(std::move(after.spec), change);

    if (changes_what_is_asked(change)) {
        admit_again(state, caller, before, change, after);
        // The site has just spoken again, and its new findings replace the old.
        const Strings approved = still_approved(before, after);
        std::erase_if(after.awaited, [&](const auto& rule) { return is_among(rule, approved); });
        std::erase_if(after.findings,
                      [&](const Finding& finding) { return is_among(finding.rule, approved); });
        std::erase_if(kept, [&](const Finding& finding) {
            return is_from_admission(site, finding) && !is_among(finding.rule, approved);
        });
    } else {
        admission::admit_labels(after.spec, after.findings);
        if (change.not_before) follow_reservation(state, after);
    }
    warn_of_architecture(state, before.spec, after);

    const Queue* host = site.find_queue(change.guest_in.value_or(""));
    if (change.guest_in && (host == nullptr || !admission::may_be_guest(after, *host)))
        fail(Code::denied,
             formatted("queue {} does not take this job as a guest", in_quotes(*change.guest_in)),
             "'berth site guide' says which it takes");

    Findings news = std::exchange(after.findings, std::move(kept));
    return {.submission = std::move(after), .news = std::move(news)};
}

}  // namespace berth::controller
