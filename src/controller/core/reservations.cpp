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

void check_reservation(const State& state, const NodeReservation& wanted, Instant now) {
    const auto& all = state.reservations();
    if (wanted.until <= std::max(wanted.from, now))
        fail(Code::bad_value, "the reservation would be over before it began", "give a later end");
    if (all.size() >= kMostReservations || wanted.name.size() + wanted.reason.size() > 1024)
        fail(Code::too_large, "there are too many reservations, or its name or reason is too long",
             "remove some, or shorten it");

    for (const auto& node : wanted.nodes) {
        if (state.find_node(node) == nullptr)
            fail(Code::unknown_host, "there is no node " + in_quotes(node),
                 suggestion(node, names_in(state.nodes())));
    }
    for (const auto& account : state.site().accounts.empty() ? Strings{} : wanted.accounts)
        require_one_of(account, names_in(state.site().accounts), "an account");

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

Strings held_nodes(const Job& job) {
    Strings nodes;
    for (std::size_t part = 0; part < job.attempt.parts.size(); ++part) {
        if (job.attempt.parts[part].stage != Stage::ended)
            nodes.push_back(job.attempt.allocation[part].node);
    }
    return nodes;
}

void redirect_jobs(State& state, const NodeReservation& old, const NodeReservation* successor) {
    std::vector<std::shared_ptr<Submission>> followers;
    for (const JobId id : state.entries_naming_reservations()) {
        const Entry& entry = state.entry(id);
        const PackedSubmission::RepackGuard repack(entry.submission);
        if (entry.spec().reservation != old.name || entry.pending_tasks() == 0) continue;
        JobSpec& spec =
            followers.emplace_back(std::make_shared<Submission>(*entry.submission))->spec;
        if (spec.not_before == old.from)
            spec.not_before = successor == nullptr ? std::nullopt : std::optional(successor->from);
        if (spec.resources.candidate_hosts == old.nodes)
            spec.resources.candidate_hosts = successor == nullptr ? Strings{} : successor->nodes;
        if (successor == nullptr) spec.reservation.clear();
    }
    for (const auto& follower : followers) state.amend(follower);
}

// Puts `successor`, if there is one, in the place of the reservation with this name. The jobs that
// were waiting for the old reservation follow its successor, or do without.
void replace_reservation(State& state, const std::string& name, const NodeReservation* successor) {
    if (const NodeReservation* old = find_named(state.reservations(), name))
        redirect_jobs(state, *old, successor);

    std::vector<NodeReservation> all = state.reservations();
    std::erase_if(all, [&](const NodeReservation& one) { return one.name == name; });
    if (successor != nullptr) all.push_back(*successor);
    state.save(std::move(all));
}

}  // namespace

Findings reserve_nodes(State& state, NodeReservation wanted, Instant now) {
    if (wanted.nodes.empty()) {
        for (const Node& node : state.nodes()) {
            if (node.role == Role::compute) wanted.nodes.push_back(node.name);
        }
    }
    check_reservation(state, wanted, now);

    const std::set<std::string_view> reserved(wanted.nodes.begin(), wanted.nodes.end());
    Findings findings;
    for (const JobId id : state.on_nodes()) {
        const Job& job = state.job(id);
        const Submission& submission = state.submission_of(job);
        const Instant end = scheduler::end_after(
            job.attempt.started.value_or(now), submission.spec.time_limit.value_or(Seconds::max()));
        if (end <= wanted.from || admission::may_use(wanted, submission)) continue;

        const Strings nodes = held_nodes(job);
        const auto is_reserved = [&](const std::string& node) { return reserved.contains(node); };
        if (std::ranges::none_of(nodes, is_reserved)) continue;
        findings.push_back(
            {.rule = rule_name(RuleId::running_job),
             .severity = Severity::warning,
             .message = formatted("job {} of {} may still be running on {} then", job.ref().text(),
                                  submission.owner.name, compress_hosts(nodes)),
             .fix = "it is left alone; requeue or cancel it if need be"});
    }

    replace_reservation(state, wanted.name, &wanted);
    return findings;
}

void unreserve_nodes(State& state, const std::string& name) {
    if (find_named(state.reservations(), name) == nullptr)
        fail(Code::bad_value, "there is no reservation " + in_quotes(name),
             "list them with: berth reservations");
    replace_reservation(state, name, nullptr);
}

void expire_reservations(State& state, Instant now) {
    const auto is_over = [&](const NodeReservation& one) { return one.until <= now; };
    if (std::ranges::none_of(state.reservations(), is_over)) return;
    std::vector<NodeReservation> rest = state.reservations();
    std::erase_if(rest, is_over);
    state.save(std::move(rest));
}

void confine_to_reservation(const State& state, Submission& submission) {
    JobSpec& spec = submission.spec;
    if (spec.reservation.empty()) return;
    const auto& all = state.reservations();
    const auto found = std::ranges::find(all, spec.reservation, &NodeReservation::name);
    if (found == all.end()) {
        const std::string message = "there is no reservation " + in_quotes(spec.reservation);
        if (!state.site().accept_unknown_names)
            fail(Code::bad_reservation, message,
                 "leave it out; 'berth reservations' lists those that there are");
        submission.findings.push_back({.rule = rule_name(RuleId::unknown_name),
                                       .message = message + " here, so the job runs without it"});
        spec.reservation.clear();
        return;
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
