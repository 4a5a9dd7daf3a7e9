#include "controller/core/caps.h"

#include <algorithm>

#include "base/format.h"
#include "controller/admission/entitlement.h"
#include "controller/admission/site_rules.h"

namespace berth::controller {
namespace {

std::pair<std::string, std::string> limit_key(const Rule& rule, const Submission& submission) {
    switch (rule.per) {
    case Rule::Per::account: return {rule.name, submission.spec.account};
    case Rule::Per::queue: return {rule.name, submission.spec.queue};
    case Rule::Per::qos: return {rule.name, submission.spec.qos};
    case Rule::Per::user: break;
    }
    return {rule.name, submission.owner.name};
}

}  // namespace

std::int64_t least_gpu_thousandths(const scheduler::Shape& shape) {
    return std::max<std::int64_t>(shape.gpu_thousandths(), shape.resources.exclusive ? 1000 : 0);
}

Caps::Caps(const Site& site, Ledger& ledger, Instant now)
    : has_limits_(std::ranges::any_of(site.policy, &Rule::limits_running)) {
    std::map<Period, std::vector<Charge>> charges;
    for (const Account& account : site.accounts) {
        if (!account.budget) continue;
        const auto [start, end] = bounds_of(account.period, now);
        if (!charges.contains(account.period)) charges[account.period] = ledger.charges(start, end);
        Budget& budget = budgets_.emplace_back(Budget{account.name, *account.budget});
        if (account.period != Period::ever) budget.renews = end;
        for (const Charge& charge : charges[account.period]) {
            if (std::ranges::count(admission::budgets_over(site, charge.account), &account) > 0)
                budget.spent += charge.billed;
        }
        allowances_.left.push_back({.credit = budget.amount - budget.spent});
    }
}

std::size_t Caps::budget_of(const Account& account) const {
    return static_cast<std::size_t>(std::ranges::find(budgets_, account.name, &Budget::account) -
                                    budgets_.begin());
}

std::uint32_t Caps::limit_group_for(const Site& site, const Submission& submission) {
    if (!has_any()) return scheduler::kNoLimitGroup;
    std::vector<std::uint32_t> drawn;
    for (const Account* account : admission::budgets_over(site, submission.spec.account))
        drawn.push_back(static_cast<std::uint32_t>(budget_of(*account)));
    for (const Rule* rule : admission::running_limits_for(site, submission)) {
        const auto [limit, is_new] =
            limits_.try_emplace(limit_key(*rule, submission), allowances_.left.size());
        if (is_new)
            allowances_.left.push_back(
                {rule->most_running_jobs.value_or(scheduler::kUnlimited),
                 std::int64_t{1000} * rule->most_running_gpus.value_or(scheduler::kUnlimited)});
        drawn.push_back(limit->second);
    }

    const auto [limit_group, is_new] =
        limit_groups_.try_emplace(drawn, allowances_.limit_groups.size());
    if (is_new) allowances_.limit_groups.push_back(drawn);
    return limit_group->second;
}

void Caps::spend(const Site& site, const std::string& account, double rate, Instant from,
                 Instant until) {
    for (const Account* payer : admission::budgets_over(site, account)) {
        const std::size_t at = budget_of(*payer);
        if (at == budgets_.size()) continue;  // the site has just changed
        const double amount =
            rate * in_hours(until - std::max(from, bounds_of(payer->period, until).first));
        budgets_[at].spent += amount;
        allowances_.left[at].credit -= amount;
    }
}

std::vector<Budget> Caps::budgets() const {
    std::vector<Budget> all = budgets_;
    for (std::size_t i = 0; i < all.size(); ++i)
        all[i].committed = std::max(all[i].amount - all[i].spent - allowances_.left[i].credit, 0.0);
    return all;
}

std::optional<Instant> Caps::next_renewal() const {
    std::optional<Instant> next;
    for (const Budget& budget : budgets_) {
        if (budget.renews && (!next || budget.renews < next)) next = budget.renews;
    }
    return next;
}

std::vector<Reason> Caps::obstacles(const Site& site, const Submission& submission,
                                    const scheduler::Shape& shape, double cost) const {
    std::vector<Reason> found;
    const auto add = [&](Wait cause, std::string text) {
        found.push_back({.cause = std::string(name_of(cause)), .text = std::move(text)});
    };
    for (const Rule* rule : admission::running_limits_for(site, submission)) {
        const auto limit = limits_.find(limit_key(*rule, submission));
        if (limit == limits_.end() ||
            allowances_.left[limit->second].covers(least_gpu_thousandths(shape), 0))
            continue;
        add(Wait::over_limit, formatted("the rule {} allows {}{}{}", rule->name, limits_text(*rule),
                                        rule->reason.empty() ? "" : ". ", rule->reason));
    }
    for (const Account* account : admission::budgets_over(site, submission.spec.account)) {
        const std::size_t at = budget_of(*account);
        if (allowances_.left.at(at).covers(0, cost)) continue;
        const Budget& budget = budgets_[at];
        if (!submission.spec.time_limit) {
            add(Wait::over_budget,
                formatted("{} has a budget, so it needs a time limit", budget.account));
            continue;
        }
        const std::string until =
            budget.renews ? " until " + format_utc_time(*budget.renews).substr(0, 10) : "";
        add(Wait::over_budget,
            formatted("it may cost {:.2f}, and the budget of {} has {:.2f} left of {:g}{}", cost,
                      budget.account, std::max(allowances_.left[at].credit, 0.0), budget.amount,
                      until));
    }
    return found;
}

}  // namespace berth::controller
