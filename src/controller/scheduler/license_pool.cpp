#include "controller/scheduler/license_pool.h"

#include <algorithm>
#include <limits>
#include <map>

namespace berth::scheduler {
namespace {

std::int64_t licenses_in(const Hold& hold, const std::string& license) {
    const Counts& held = hold.node_allocation->licenses;
    const auto found = held.find(license);
    return found == held.end() ? 0 : found->second;
}

}  // namespace

void LicensePool::add(const Hold& hold) {
    holds_.push_back(hold);
    known_steps_.clear();
}

void LicensePool::remove(JobId owner) {
    const auto removed =
        std::erase_if(holds_, [&](const Hold& hold) { return hold.owner == owner; });
    if (removed > 0) known_steps_.clear();
}

void LicensePool::evict(JobId job, Instant by) {
    mark_as_leaving(holds_, job, by);
    known_steps_.clear();
}

const std::vector<LicensePool::Step>& LicensePool::steps_of(const std::string& license,
                                                            Tiers overlooked) const {
    const auto [known, is_new] = known_steps_.try_emplace({license, overlooked});
    std::vector<Step>& steps = known->second;
    const auto total = totals_.find(license);
    if (!is_new || total == totals_.end()) return steps;

    std::map<Instant, std::int64_t> changes{{kPresent, total->second}};
    for (const Hold& hold : holds_) {
        const std::int64_t held = licenses_in(hold, license);
        if (held == 0 || (hold.tier & overlooked) != 0) continue;
        changes[hold.from] -= held;
        changes[hold.until] += held;
    }

    steps.reserve(changes.size());
    std::int64_t free = 0;
    for (const auto& [moment, change] : changes) {
        free += change;
        if (!steps.empty()) steps.back().until = moment;
        steps.push_back({.from = moment, .until = Instant::max(), .free = free});
    }
    return steps;
}

std::int64_t LicensePool::free_in(const std::string& license, const Window& window) const {
    std::int64_t fewest = std::numeric_limits<std::int64_t>::max();
    for (const Step& step : steps_of(license, window.evicts)) {
        if (step.from >= window.end) break;
        if (window.overlaps(step.from, step.until)) fewest = std::min(fewest, step.free);
    }
    return std::max<std::int64_t>(fewest, 0);
}

bool LicensePool::has_room_for(const Counts& wanted, const Window& window) const {
    return std::ranges::all_of(
        wanted, [&](const auto& one) { return free_in(one.first, window) >= one.second; });
}

std::optional<Instant> LicensePool::earliest(const Counts& wanted, Window window,
                                             Seconds limit) const {
    std::vector<Step> shortages;
    for (const auto& [license, amount] : wanted) {
        for (const Step& step : steps_of(license, window.evicts)) {
            if (step.free < amount) shortages.push_back(step);
        }
    }
    std::ranges::sort(shortages, {}, &Step::from);

    for (const Step& shortage : shortages) {
        window.end = end_after(window.start, limit);
        if (!window.overlaps(shortage.from, shortage.until)) continue;
        if (shortage.until == Instant::max()) return std::nullopt;
        window.start = shortage.until;
    }
    return window.start;
}

bool LicensePool::has_idle_part_of(const Counts& wanted) const {
    const Window present{.end = kPresent + Millis{1}};
    return std::ranges::any_of(wanted, [&](const auto& one) {
        const std::int64_t free = free_in(one.first, present);
        return free > 0 && free < one.second;
    });
}

std::vector<JobId> LicensePool::victims_for(const Counts& wanted, const Window& window) const {
    Counts spare;
    for (const auto& [license, amount] : wanted) spare[license] = free_in(license, window) - amount;

    // The jobs with most to lose are spared first, for as long as enough licences are left.
    std::vector<JobId> victims;
    for (const Hold* hold : evictable_among(holds_, window)) {
        const bool can_stay = std::ranges::all_of(
            spare, [&](const auto& one) { return licenses_in(*hold, one.first) <= one.second; });
        if (can_stay) {
            for (auto& [license, left] : spare) left -= licenses_in(*hold, license);
        } else {
            victims.insert(victims.begin(), hold->owner);
        }
    }
    return victims;
}

}  // namespace berth::scheduler
