// [[accounts]], [[qos]], [scheduling], [billing] and [idle].
#include <algorithm>

#include "base/signal_names.h"
#include "config/site/parts.h"
#include "config/site/values.h"

namespace berth {
namespace {

auto number_from(int least, int most) {
    return [=](std::string_view text) {
        const bool is_negative = least < 0 && text.starts_with('-');
        return static_cast<int>(is_negative ? -parse_number(text.substr(1), 0, -least)
                                            : parse_number(text, std::max(least, 0), most));
    };
}

template <class Named>
void refuse_duplicate(const Section& section, const std::vector<Named>& earlier,
                      const std::string& name) {
    if (std::ranges::find(earlier, name, &Named::name) != earlier.end())
        section.refuse_key("name", in_quotes(name) + " is declared twice", "rename one of them");
}

void read_account(const Section& section, Site& site) {
    section.require("name", R"("vision")");
    Account account{
        .name = section.read("name", parse_text).value_or(""),
        .allow = section.list("allow"),
        .parent = section.read("parent", parse_text).value_or(""),
        .shares = section.read("shares", parse_positive).value_or(1),
        .budget = section.read("budget", parse_decimal),
        .period =
            section.read("budget_period", choice_of<Period>({"ever", "month", "quarter", "year"}))
                .value_or(Period::ever)};
    refuse_duplicate(section, site.accounts, account.name);
    // A parent must be declared first, which also rules out a cycle.
    if (!account.parent.empty() && site.find_account(account.parent) == nullptr)
        section.refuse_key(
            "parent",
            formatted("no account {} is declared above this one", in_quotes(account.parent)),
            "check the name, and put a parent before its children");
    site.accounts.push_back(std::move(account));
}

void read_qos(const Section& section, Site& site) {
    section.require("name", R"("low")");
    Qos qos{.name = section.read("name", parse_name).value_or(""),
            .priority = section.read("priority", number_from(-kMaxCount, kMaxCount)).value_or(0),
            .preempts = section.list("preempts").value_or(Strings{}),
            .allow = section.list("allow"),
            .cost = section.read("cost", parse_decimal).value_or(1)};
    refuse_duplicate(section, site.qos, qos.name);
    if (site.qos.size() == kMostQosAndOwners)
        section.refuse_key("name", formatted("there are more than {} QOS", kMostQosAndOwners),
                           "merge some");
    site.qos.push_back(std::move(qos));
}

// A job that preempted one of higher priority would see it start again in its place.
void check_preemption(const Section& section, const Qos& qos, const Site& site) {
    for (const auto& name : qos.preempts) {
        const Qos* lesser = site.find_qos(name);
        if (lesser == nullptr)
            section.refuse_key("preempts", "there is no QOS " + in_quotes(name),
                               suggestion(name, names_in(site.qos)));
        if (lesser->priority >= qos.priority)
            section.refuse_key("preempts",
                               formatted("{} can preempt only a QOS of lower priority", qos.name),
                               "raise its priority above that of " + name);
    }
}

// Makes preemption transitive. Otherwise a job of the lowest of three QOS could keep the highest
// from nodes that the middle one had cleared.
void pass_preemption_on(Qos& qos, const Site& site) {
    for (std::size_t i = 0; i < qos.preempts.size(); ++i) {
        for (const auto& name : site.find_qos(qos.preempts[i])->preempts) {
            if (!is_among(name, qos.preempts)) qos.preempts.push_back(name);
        }
    }
}

void read_scheduling(const Section& section, Scheduling& policy) {
    policy.by_priority =
        section.read("order", choice_of<bool>({"arrival", "priority"})).value_or(true);
    policy.backfill = section.flag("backfill", true);
    policy.learns_run_times = section.flag("learn_run_times", true);
    policy.fair_share = section.read("fair_share", parse_count).value_or(policy.fair_share);
    policy.age = section.read("age", parse_count).value_or(policy.age);
    policy.size = section.read("size", number_from(-kMaxCount, kMaxCount)).value_or(policy.size);
    policy.half_life = section.read("half_life", at_least(Seconds{1})).value_or(policy.half_life);
    policy.overdue = section.read("overdue", at_least(Seconds{1})).value_or(policy.overdue);
    policy.preempt_signal =
        section.read("preempt_signal", parse_signal).value_or(policy.preempt_signal);
    policy.preempt_grace =
        section.read("preempt_grace", at_least(Seconds{1})).value_or(policy.preempt_grace);
}

void read_billing(const Section& section, Billing& billing) {
    billing.cpu = section.read("cpu", parse_decimal).value_or(billing.cpu);
    billing.gigabyte = section.read("gigabyte", parse_decimal).value_or(billing.gigabyte);
    billing.gpu = section.read("gpu", parse_decimal).value_or(billing.gpu);
    const auto* models = section.get("models");
    if (models == nullptr) return;
    const Section weights(*models, "models", keys_of(*models));
    for (const auto& model : keys_of(*models))
        billing.models[model] = weights.read(model, parse_decimal).value_or(0);
}

void read_idle(const Section& section, Site& site) {
    IdleTest& test = site.rules.idle;
    test.warm_up = section.read("warm_up", at_least(Seconds{0})).value_or(test.warm_up);
    test.window = section.read("window", at_least(Seconds{2})).value_or(test.window);
    test.gpu_below = section.read("gpu_below", number_from(1, 100)).value_or(test.gpu_below);
    test.cpu_below = section.read("cpu_below", parse_positive).value_or(test.cpu_below);
    site.idle = {
        .action = section.read("action", choice_of<IdleRule::Action>({"report", "warn", "end"}))
                      .value_or(IdleRule::Action::report),
        .notice = section.read("notice", at_least(Seconds{0})).value_or(site.idle.notice),
        .only_if_wanted = section.flag("only_if_wanted", true),
        .except = section.list("except").value_or(People{}),
        .except_queues = read_names(section, "except_queues", site.queues, "a queue"),
        .except_accounts = read_names(section, "except_accounts", site.accounts, "an account")};
}

}  // namespace

void read_accounts_and_qos(const Section& top, Site& site) {
    for (const auto* node : top.tables("accounts"))
        read_account(
            {*node, "[[accounts]]", items("name allow parent shares budget budget_period", " ")},
            site);

    std::vector<Section> sections;
    for (const auto* node : top.tables("qos"))
        read_qos(sections.emplace_back(*node, "[[qos]]",
                                       items("name priority preempts allow cost", " ")),
                 site);
    if (!site.qos.empty() && site.find_qos(kUsualQos) == nullptr)
        site.qos.push_back({.name = kUsualQos});

    for (std::size_t i = 0; i < sections.size(); ++i)
        check_preemption(sections[i], site.qos[i], site);
    for (Qos& qos : site.qos) pass_preemption_on(qos, site);
}

void read_sharing(const Section& top, Site& site) {
    if (const auto* node = top.get("scheduling"))
        read_scheduling(
            {*node, "[scheduling]",
             items("order backfill learn_run_times fair_share age size half_life overdue "
                   "preempt_signal preempt_grace",
                   " ")},
            site.scheduling);
    if (const auto* node = top.get("billing"))
        read_billing({*node, "[billing]", {"cpu", "gigabyte", "gpu", "models"}}, site.billing);
    if (const auto* node = top.get("idle"))
        read_idle({*node, "[idle]",
                   items("action warm_up window notice gpu_below cpu_below only_if_wanted except "
                         "except_queues except_accounts",
                         " ")},
                  site);
}

}  // namespace berth
