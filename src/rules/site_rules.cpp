#include "rules/site_rules.h"

#include <algorithm>

#include "base/format.h"
#include "rules/request_facts.h"

namespace berth {
namespace {

bool is_for(const Rule& rule, const Submission& submission, const RequestFacts& facts) {
    const auto among = [](const Strings& list, const std::string& name) {
        return list.empty() || is_among(name, list);
    };
    const auto has_owner = [&](const People& people) {
        return is_among(submission.owner.name, people) || includes(people, submission.groups);
    };
    return among(rule.queues, submission.spec.queue) &&
           among(rule.accounts, submission.spec.account) &&
           (rule.users.empty() || has_owner(rule.users)) && !has_owner(rule.except) &&
           facts.meet(rule.when);
}

// What the request does that the rule is about, and the fact at issue.
std::vector<std::pair<std::string, Fact>> offences(const Rule& rule, const RequestFacts& facts) {
    std::vector<std::pair<std::string, Fact>> found;
    std::vector<Test> limits = rule.limits;
    if (rule.most_running_gpus) limits.push_back({Fact::gpus, ">", *rule.most_running_gpus});
    for (const Test& limit : limits) {
        if (!facts.meet(limit)) continue;
        const std::string bound =
            limit.sign == ">" ? ", and the limit is " + amount_of(limit.fact, limit.number) : "";
        found.emplace_back(facts.describe(limit.fact) + bound, limit.fact);
    }
    if (!limits.empty() || rule.limits_running()) return found;
    each_leaf(rule.when, [&](const Test& test) {
        if (found.empty()) found.emplace_back(facts.describe(test.fact), test.fact);
    });
    if (found.empty()) found.emplace_back(facts.describe(Fact::has_queue), Fact::has_queue);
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
    if (limit.sign != ">") return;
    if (limit.fact == Fact::nodes) at_most(limit.number);
    if (limit.fact == Fact::gpus && resources.gpus_per_host > 0)
        at_most(limit.number / resources.gpus_per_host);
    if (limit.fact == Fact::time && is_among("time", spec.defaulted))
        spec.time_limit = std::min(spec.time_limit.value_or(Seconds::max()), Seconds{limit.number});
}

}  // namespace

People groups_in_rules(const Site& site, const People& identities) {
    People groups;
    std::ranges::copy_if(identities, std::back_inserter(groups), [&](const std::string& name) {
        return name.starts_with('@') && std::ranges::any_of(site.policy, [&](const Rule& rule) {
                   return is_among(name, rule.users) || is_among(name, rule.except);
               });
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

RunningLimits::RunningLimits(const Site& site) {
    for (const Rule& rule : site.policy) {
        if (rule.limits_running()) rules_.push_back(&rule);
    }
}

std::vector<const Rule*> RunningLimits::rules_for(const Submission& submission) const {
    const RequestFacts facts(submission.spec, {});
    std::vector<const Rule*> rules;
    std::ranges::copy_if(rules_, std::back_inserter(rules),
                         [&](const Rule* rule) { return is_for(*rule, submission, facts); });
    return rules;
}

std::vector<RunningLimits::Key> RunningLimits::keys_of(const Submission& submission) const {
    std::vector<Key> keys;
    for (const Rule* rule : rules_for(submission)) {
        const std::string& holder =
            rule->per == Rule::Per::account ? submission.spec.account : submission.spec.queue;
        keys.emplace_back(rule, rule->per == Rule::Per::user ? submission.owner.name : holder);
    }
    return keys;
}

void RunningLimits::count(const Submission& submission, int gpus) {
    if (empty()) return;
    for (const Key& key : keys_of(submission)) {
        ++used_[key].jobs;
        used_[key].gpus += gpus;
    }
}

bool RunningLimits::allow(const Submission& submission) const {
    if (empty()) return true;
    const Resources& resources = submission.spec.resources;
    // A job on whole nodes gets their GPUs without asking.
    const int gpus = std::max(resources.gpus(), resources.exclusive ? 1 : 0);
    return std::ranges::all_of(keys_of(submission), [&](const Key& key) {
        const Use use = used_.contains(key) ? used_.at(key) : Use{};
        const Rule& rule = *key.first;
        return use.jobs < rule.most_running_jobs.value_or(kMaxCount) &&
               (gpus == 0 || use.gpus + gpus <= rule.most_running_gpus.value_or(kMaxCount));
    });
}

}  // namespace berth
