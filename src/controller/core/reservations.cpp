// Nodes that an operator keeps for some people, or for maintenance.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "base/suggest.h"
#include "controller/admission/entitlement.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "model/rule_id.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostReservations = 1000;

void store_reservations(State& state) {
    state.ledger.put(state.commitments);
    state.schedule.is_stale = true;
}

void check_reservation(const State& state, const NodeReservation& wanted, Instant now) {
    const auto& all = state.commitments.reservations;
    if (wanted.until <= std::max(wanted.from, now))
        fail(Code::bad_value, "the reservation would be over before it began", "give a later end");
    if (all.size() >= kMostReservations || wanted.name.size() + wanted.reason.size() > 1024)
        fail(Code::too_large, "there are too many reservations, or its name or reason is too long",
             "remove some, or shorten it");
    for (const auto& node : wanted.nodes) {
        if (state.find_node(node) == nullptr)
            fail(Code::unknown_host, "there is no node " + in_quotes(node),
                 suggestion(node, names_in(state.nodes)));
    }
    for (const auto& account : state.site.accounts.empty() ? Strings{} : wanted.accounts)
        require_one_of(account, names_in(state.site.accounts), "an account");
    for (const NodeReservation& other : all) {
        const bool overlaps =
            other.from < wanted.until && wanted.from < other.until &&
            std::ranges::find_first_of(other.nodes, wanted.nodes) != other.nodes.end();
        if (other.name != wanted.name && overlaps && !other.is_for_maintenance() &&
            !wanted.is_for_maintenance())
            fail(Code::conflict,
                 formatted("some of those nodes are reserved then, as {}", in_quotes(other.name)),
                 "choose other nodes or another time");
    }
}

// Removes it, and has the jobs that are waiting for it follow `successor`, or do without.
bool replace_reservation(State& state, const std::string& name, const NodeReservation* successor) {
    const NodeReservation* found = find_named(state.commitments.reservations, name);
    if (found == nullptr) return false;
    std::vector<std::shared_ptr<Submission>> followers;
    for (const auto& [id, entry] : state.entries) {
        const PackedSubmission::RepackGuard repack(entry.submission);
        if (entry.spec().reservation != name || entry.waiting_tasks() + entry.tally.held == 0)
            continue;
        JobSpec& spec =
            followers.emplace_back(std::make_shared<Submission>(*entry.submission))->spec;
        if (spec.not_before == found->from)
            spec.not_before = successor == nullptr ? std::nullopt : std::optional(successor->from);
        if (spec.resources.candidate_hosts == found->nodes)
            spec.resources.candidate_hosts = successor == nullptr ? Strings{} : successor->nodes;
        if (successor == nullptr) spec.reservation.clear();
    }
    for (const auto& follower : followers) state.amend(follower);
    std::erase_if(state.commitments.reservations,
                  [&](const NodeReservation& one) { return one.name == name; });
    return true;
}

}  // namespace

Findings reserve_nodes(State& state, NodeReservation wanted, Instant now) {
    if (wanted.nodes.empty()) {
        for (const Node& node : state.nodes) {
            if (node.role == Role::compute) wanted.nodes.push_back(node.name);
        }
    }
    check_reservation(state, wanted, now);
    Findings findings;
    for (const JobId id : state.on_nodes) {
        const JobView view = state.view(state.jobs.at(id));
        const Strings nodes = nodes_of(held_allocation(view.job));
        if (std::ranges::find_first_of(nodes, wanted.nodes) == nodes.end() ||
            admission::may_use(wanted, *view.submission) ||
            scheduler::end_after(view.job.attempt.started.value_or(now),
                                 view.spec().time_limit.value_or(Seconds::max())) <= wanted.from)
            continue;
        findings.push_back({.rule = rule_name(RuleId::running_job),
                            .severity = Severity::warning,
                            .message = formatted("job {} of {} may still be running on {} then",
                                                 view.job.ref().text(), view.submission->owner.name,
                                                 compress_hosts(nodes)),
                            .fix = "it is left alone; requeue or cancel it if need be"});
    }
    replace_reservation(state, wanted.name, &wanted);
    state.commitments.reservations.push_back(std::move(wanted));
    store_reservations(state);
    return findings;
}

void unreserve_nodes(State& state, const std::string& name) {
    if (!replace_reservation(state, name, nullptr))
        fail(Code::bad_value, "there is no reservation " + in_quotes(name),
             "list them with: berth reservations");
    store_reservations(state);
}

void expire_reservations(State& state, Instant now) {
    if (std::erase_if(state.commitments.reservations,
                      [&](const NodeReservation& one) { return one.until <= now; }) > 0)
        store_reservations(state);
}

void confine_to_reservation(const State& state, Submission& submission) {
    JobSpec& spec = submission.spec;
    if (spec.reservation.empty()) return;
    const auto& all = state.commitments.reservations;
    const auto found = std::ranges::find(all, spec.reservation, &NodeReservation::name);
    if (found == all.end()) {
        const std::string message = "there is no reservation " + in_quotes(spec.reservation);
        if (!state.site.accept_unknown_names)
            fail(Code::bad_reservation, message,
                 "leave it out; 'berth reservations' lists those that there are");
        submission.findings.push_back({.rule = rule_name(RuleId::unknown_name),
                                       .message = message + " here, so the job runs without it"});
        return spec.reservation.clear();
    }
    if (!admission::may_use(*found, submission))
        fail(Code::bad_reservation,
             formatted("the reservation {} is for others", in_quotes(found->name)),
             "leave it out, or ask an operator");
    Strings& hosts = spec.resources.candidate_hosts;
    std::erase_if(hosts, [&](const std::string& host) { return !is_among(host, found->nodes); });
    if (hosts.empty()) hosts = found->nodes;
    spec.not_before = std::max(spec.not_before.value_or(found->from), found->from);
}

}  // namespace berth::controller
