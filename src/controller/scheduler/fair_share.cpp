#include "controller/scheduler/fair_share.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace berth::scheduler {
namespace {

// A job counts for this long ahead from the moment that it starts, so that GPUs which come free
// together are not all given to one user.
constexpr double kHoursAhead = 0.25;

}  // namespace

FairShare::FairShare(const std::vector<Account>& accounts, Seconds half_life)
    : decay_(std::numbers::ln2 / in_hours(half_life)) {
    for (const Account& account : accounts) {
        accounts_[account.name] = static_cast<std::uint32_t>(branches_.size());
        branches_.push_back({.account = account.name, .shares = account.shares});
    }
    for (const Account& account : accounts) {
        const std::uint32_t parent = account.parent.empty() ? 0 : accounts_.at(account.parent);
        branches_[accounts_[account.name]].parent = parent;
        branches_[parent].children.push_back(accounts_[account.name]);
    }
}

std::uint32_t FairShare::branch_for(std::uint32_t parent, const std::string& user,
                                    const std::string& account) {
    const auto [known, is_new] = positions_.try_emplace({parent, user, account}, branches_.size());
    if (is_new) {
        branches_.push_back({.user = user, .account = account, .parent = parent});
        branches_[parent].children.push_back(known->second);
    }
    return known->second;
}

std::uint32_t FairShare::member_for(const std::string& user, const std::string& account) {
    const auto declared = accounts_.find(account);
    return branch_for(declared == accounts_.end() ? branch_for(0, user, "") : declared->second,
                      user, account);
}

void FairShare::count_waiting(std::uint32_t member, int sign) {
    branches_[member].waiting += sign;
    if (branches_[member].waiting != (sign > 0 ? 1 : 0)) return;
    // The member has begun or ceased to wait, which its ancestors count.
    while (member != 0) {
        member = branches_[member].parent;
        branches_[member].waiting += sign;
    }
}

double FairShare::left_after(Millis time) const {
    return std::exp(-decay_ * in_hours(std::max(time, Millis{0})));
}

// Decays the member and each of its ancestors up to `at`, and calls `change` on each. `change` also
// gets what is left, at the branch's own time, of one unit used at `at`.
template <class Change>
void FairShare::change_upwards(std::uint32_t member, Instant at, const Change& change) {
    for (; member != 0; member = branches_[member].parent) {
        Branch& branch = branches_[member];
        const double left = left_after(at - branch.at);
        branch.settled *= left;
        branch.unspent *= left;
        branch.at = std::max(branch.at, at);
        change(branch, left_after(branch.at - at));
    }
}

void FairShare::count_running(std::uint32_t member, double rate, Instant started, int sign) {
    change_upwards(member, started, [&](Branch& branch, double left) {
        branch.running += sign;
        branch.rate = branch.running == 0 ? 0 : branch.rate + (sign * rate);
        branch.unspent = branch.running == 0 ? 0 : branch.unspent + (sign * rate * left);
    });
}

DecayedUsage FairShare::settle(std::uint32_t member, double rate, Instant started, Instant ended) {
    const double used = rate * -std::expm1(-decay_ * in_hours(ended - started)) / decay_;
    change_upwards(member, ended,
                   [&](Branch& branch, double left) { branch.settled += used * left; });
    const Branch& own = branches_[member];
    return {own.user, own.account, own.settled, own.at};
}

void FairShare::restore(const DecayedUsage& decayed) {
    change_upwards(member_for(decayed.user, decayed.account), decayed.at,
                   [&](Branch& branch, double left) { branch.settled += decayed.usage * left; });
}

double FairShare::usage_of(const Branch& branch, Instant now) const {
    const double left = left_after(now - branch.at);
    return (branch.settled * left) +
           std::max((branch.rate - (branch.unspent * left)) / decay_, 0.0);
}

// Gives each child a part of [low, high] in proportion to its waiting members. Children with equal
// usage share one part.
void FairShare::divide(std::uint32_t parent, double low, double high, Instant now, bool of_all,
                       std::vector<float>& factors) const {
    const Branch& branch = branches_[parent];
    factors[parent] = static_cast<float>((low + high) / 2);
    std::vector<std::pair<double, std::uint32_t>> ranked;
    for (const auto index : branch.children) {
        const Branch& child = branches_[index];
        if (of_all || child.waiting > 0)
            ranked.emplace_back((usage_of(child, now) + (child.rate * kHoursAhead)) / child.shares,
                                index);
    }
    std::ranges::sort(ranked);

    const double width = (high - low) / std::max(branch.waiting, 1);
    for (auto first = ranked.begin(); first != ranked.end();) {
        auto last = first;
        int waiting = 0;
        for (; last != ranked.end() && last->first <= first->first * (1 + 1e-9); ++last) {
            const Branch& child = branches_[last->second];
            waiting += child.children.empty() ? std::min(child.waiting, 1) : child.waiting;
        }
        const double bottom = branch.waiting == 0 ? low : high - (width * waiting);
        for (; first != last; ++first) divide(first->second, bottom, high, now, of_all, factors);
        if (branch.waiting > 0) high = bottom;
    }
}

std::vector<float> FairShare::factors(Instant now, bool of_all) const {
    std::vector<float> factors(branches_.size());
    divide(0, 0, 1, now, of_all, factors);
    return factors;
}

void FairShare::list(std::uint32_t parent, int depth, Instant now,
                     const std::vector<float>& factors, std::vector<ShareLine>& lines) const {
    const auto& children = branches_[parent].children;
    double shares = 0;
    double usage = 0;
    for (const auto index : children) {
        shares += branches_[index].shares;
        usage += usage_of(branches_[index], now);
    }
    for (const auto index : children) {
        const Branch& child = branches_[index];
        const double own = usage_of(child, now);
        // A user's line says all that a lone line without a label would.
        if (children.size() == 1 && !branches_[parent].user.empty() && child.account.empty())
            continue;
        lines.push_back({child.account, child.user, depth, child.shares, child.shares / shares, own,
                         usage > 0 ? own / usage : 0, std::clamp<double>(factors[index], 0, 1)});
        list(index, depth + 1, now, factors, lines);
    }
}

std::vector<ShareLine> FairShare::lines(Instant now) const {
    std::vector<ShareLine> lines;
    list(0, 0, now, factors(now, true), lines);
    return lines;
}

}  // namespace berth::scheduler
