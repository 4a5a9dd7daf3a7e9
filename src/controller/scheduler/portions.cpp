#include "controller/scheduler/portions.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

SharingGroup both_groups(SharingGroup one, SharingGroup other) {
    if (one == kNoSharing || one == other) return other;
    return other == kNoSharing ? one : kMixedGroups;
}

}  // namespace

void Portions::add(const Hold& hold, const Node& node) {
    const NodeAllocation& held = *hold.node_allocation;
    for (const auto& [name, amount] : held.counts) counts_[name] += amount;
    if (!held.shares_gpus || hold.gpus.none()) return;

    // A job is in no group if the site has ceased to allow its kind of sharing.
    const SharingGroup group = hold.group == kNoSharing ? kMixedGroups : hold.group;
    const std::vector<Gpu>& gpus = node.hardware.gpus;
    cards_.resize(std::min(gpus.size(), hold.gpus.size()));
    for (std::size_t i = 0; i < cards_.size(); ++i) {
        if (!hold.gpus[i]) continue;
        cards_[i].group = both_groups(cards_[i].group, group);
        if (held.gpu_share) cards_[i].taken += memory_taken(*held.gpu_share, gpus[i]);
    }
}

void Portions::raise_to(const Portions& other) {
    cards_.resize(std::max(cards_.size(), other.cards_.size()));
    for (std::size_t i = 0; i < other.cards_.size(); ++i) {
        cards_[i].taken = std::max(cards_[i].taken, other.cards_[i].taken);
        cards_[i].group = both_groups(cards_[i].group, other.cards_[i].group);
    }
    for (const auto& [name, amount] : other.counts_) {
        std::int64_t& own = counts_[name];
        own = std::max(own, amount);
    }
}

GpuSet Portions::cards_closed_to(const ExtraNeeds& extra, const Node& node) const {
    GpuSet closed;
    if (extra.group == kNoSharing) return closed;
    for (std::size_t i = 0; i < std::min(cards_.size(), node.hardware.gpus.size()); ++i) {
        const Gpu& gpu = node.hardware.gpus[i];
        const bool is_too_full =
            extra.share && cards_[i].taken + memory_taken(*extra.share, gpu) > gpu.memory;
        closed[i] = is_too_full || both_groups(cards_[i].group, extra.group) != extra.group;
    }
    return closed;
}

std::int64_t Portions::left_of(const std::string& count, const Node& node) const {
    const auto all = node.counts.find(count);
    if (all == node.counts.end()) return 0;
    const auto taken = counts_.find(count);
    return std::max<std::int64_t>(all->second - (taken == counts_.end() ? 0 : taken->second), 0);
}

bool Portions::leaves(const Counts& wanted, const Node& node) const {
    return std::ranges::all_of(
        wanted, [&](const auto& count) { return left_of(count.first, node) >= count.second; });
}

}  // namespace berth::scheduler
