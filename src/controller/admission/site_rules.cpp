#include "controller/admission/site_rules.h"

#include <algorithm>

#include "base/format.h"
#include "controller/admission/request_facts.h"

namespace berth::admission {
namespace {

bool is_for(const Rule& rule, const Submission& submission, const RequestFacts& facts) {
    const auto among = [](const Strings& list, const std::string& name) {
        return list.empty() || is_among(name, list);
    };
    return among(rule.queues, submission.spec.queue) &&
           among(rule.accounts, submission.spec.account) && among(rule.qos, facts.qos()) &&
           (rule.users.empty() || submission.is_from(rule.users)) &&
           !submission.is_from(rule.except) && facts.meet(rule.when);
}

// The test to blame for a condition that holds: its first test, within the first alternative that
// holds.
const Test* deciding_test(const Expression<Test>& condition, const RequestFacts& facts) {
    if (condition.junction == Junction::leaf) return &condition.leaf;
    for (const auto& operand : condition.operands) {
        if (condition.junction != Junction::any || facts.meet(operand))
            return deciding_test(operand, facts);
    }
    return nullptr;
}

// What the request does that the rule is about, and the fact at issue.
std::vector<std::pair<std::string, Fact>> offences(const Rule& rule, const RequestFacts& facts) {
    std::vector<std::pair<std::string, Fact>> found;
    std::vector<Test> limits = rule.limits;
    if (rule.most_running_gpus) limits.push_back({Fact::gpus, ">", *rule.most_running_gpus});
    for (const Test& limit : limits) {
        if (!facts.meet(limit)) continue;
        const bool in_hours = is_in_hours(limit.text);
        const std::string bound =
            limit.is_upper_limit()
                ? ", and the limit is " + amount_of(limit.fact, limit.number, in_hours)
                : "";
        found.emplace_back(facts.describe(limit.fact, in_hours) + bound, limit.fact);
    }
    if (!limits.empty() || rule.limits_running()) return found;

    if (const Test* test = deciding_test(rule.when, facts)) {
        const bool is_unclear = rule.reason.empty() && rule.action >= Rule::Action::hold;
        found.emplace_back(
            facts.describe(test->fact, is_in_hours(test->text)) +
                (is_unclear ? ", and the rule is against: " + condition_text(rule.when) : ""),
            test->fact);
    }
    // A rule with no limit and no test is against whomever it is for.
    Fact scope = Fact::has_queue;
    if (!rule.accounts.empty()) scope = Fact::account;
    if (!rule.qos.empty()) scope = Fact::qos;
    if (found.empty()) found.emplace_back(facts.describe(scope), scope);
    return found;
}

Finding finding_of(const Rule& rule, const std::string& offence, Fact fact) {
    Finding finding{.rule = rule.name,
                    .severity = Severity::warning,
                    .message = offence,
                    .fix = rule.fix,
                    .cause = words_for(fact).cause};
    if (rule.action == Rule::Action::note) finding.severity = Severity::note;
    if (rule.action == Rule::Action::refuse) finding.severity = Severity::error;
    if (rule.action == Rule::Action::hold)
        finding.message += ", so it waits for an operator's approval";
    if (!rule.reason.empty()) finding.message += ". " + rule.reason;
    if (!rule.ask.empty())
        finding.fix += formatted("{}ask {}", rule.fix.empty() ? "" : "; or ", rule.ask);
    return finding;
}

void narrow(JobSpec& spec, const Test& limit) {
    Resources& resources = spec.resources;
    const auto at_most = [&](std::int64_t hosts) {
        const int most = static_cast<int>(std::clamp<std::int64_t>(hosts, 1, kMaxCount));
        if (!resources.hosts())
            resources.most_hosts =
                resources.most_hosts > 0 ? std::min(resources.most_hosts, most) : most;
    };

    if (!limit.is_upper_limit()) return;
    if (limit.fact == Fact::nodes) at_most(limit.number);
    if (limit.fact == Fact::gpus && resources.gpus_per_host > 0)
        at_most(limit.number / resources.gpus_per_host);
    const Mib on_each =
        resources.memory_per_host + (resources.memory_per_gpu * resources.gpus_per_host);
    if (limit.fact == Fact::memory && on_each > 0)
        at_most((limit.number - resources.memory() + on_each) / on_each);
    if (limit.fact == Fact::time && spec.is_defaulted(DefaultedField::time))
        spec.time_limit = std::min(spec.time_limit.value_or(Seconds::max()), Seconds{limit.number});
}

}  // namespace

People groups_to_keep(const Site& site, const People& identities) {
    constexpr std::size_t kEnough = 32;
    const auto is_named = [&](const std::string& name) {
        const auto in_rule = [&](const Rule& rule) {
            return is_among(name, rule.users) || is_among(name, rule.except);
        };
        const auto in_queue = [&](const Queue& queue) {
            return is_among(name, queue.guests.value_or(queue.allow.value_or(People{})));
        };
        const auto owns = [&](const DeclaredNode& node) { return is_among(name, node.owners); };
        return std::ranges::any_of(site.policy, in_rule) || std::ranges::any_of(site.nodes, owns) ||
               std::ranges::any_of(site.queues, in_queue) || is_among(name, site.idle.except);
    };

    People groups;
    std::ranges::copy_if(identities, std::back_inserter(groups), [&](const std::string& name) {
        return name.starts_with('@') && (groups.size() < kEnough || is_named(name));
    });
    return groups;
}

void fit_to_rules(Submission& submission, const Site& site) {
    for (const Rule& rule : site.policy) {
        if (rule.action < Rule::Action::hold ||
            !is_for(rule, submission, RequestFacts(submission.spec, {})))
            continue;
        for (const Test& limit : rule.limits) narrow(submission.spec, limit);
    }
}

Findings apply_rules(Submission& submission, const Site& site, const Allocation& whole) {
    const RequestFacts facts(submission.spec, whole);
    Findings found;
    submission.awaited.clear();
    for (const Rule& rule : site.policy) {
        const bool is_silenced =
            rule.action < Rule::Action::hold && is_among(rule.name, submission.spec.silenced);
        if (is_silenced || !is_for(rule, submission, facts)) continue;
        for (const auto& [offence, fact] : offences(rule, facts)) {
            found.push_back(finding_of(rule, offence, fact));
            if (rule.action == Rule::Action::hold && !is_among(rule.name, submission.awaited))
                submission.awaited.push_back(rule.name);
        }
    }
    std::ranges::copy(found, std::back_inserter(submission.findings));
    return found;
}

std::vector<const Rule*> running_limits_for(const Site& site, const Submission& submission) {
    const RequestFacts facts(submission.spec, {});
    std::vector<const Rule*> rules;
    for (const Rule& rule : site.policy) {
        if (rule.limits_running() && is_for(rule, submission, facts)) rules.push_back(&rule);
    }
    return rules;
}

}  // namespace berth::admission
