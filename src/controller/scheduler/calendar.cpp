#include "controller/scheduler/calendar.h"
#include "controller/scheduler/packing.h"

#include <algorithm>
#include <queue>
#include <span>

namespace berth::scheduler {
namespace {

struct Offer {
    Amount free;
    std::uint32_t node = 0;
};

auto snugness_of(const Offer& offer, const Need& need) {
    return std::pair(
        fit_rank(need.total.gpus > 0, !offer.free.whole_node, offer.free.gpus, offer.free.cpus),
        offer.node);
}

// Moves to the front the offer on which a job on one node wastes the least.
void put_least_wasteful_first(std::vector<Offer>& offers, const std::vector<Lane>& lanes,
                              const Need& need, const Window& window, const GpuJobTotals& running) {
    const auto rank_of = [&](const Offer& offer) {
        return std::pair(waste_on(lanes[offer.node], offer.free, need, window, running),
                         snugness_of(offer, need));
    };
    auto best = rank_of(offers.front());
    for (Offer& offer : std::span(offers).subspan(1)) {
        const auto rank = rank_of(offer);
        if (rank >= best) continue;
        best = rank;
        std::swap(offer, offers.front());
    }
}

// About how much work is lost if the node is to have room for `wanted`, beside `free`.
double work_lost_on(const Lane& lane, Amount free, const Amount& wanted, const Window& window) {
    const std::vector<const Hold*> evictable = evictable_among(lane.holds(), window);
    double lost = 0;
    for (auto hold = evictable.rbegin(); hold != evictable.rend() && !free.covers(wanted); ++hold) {
        const NodeAllocation& held = *(*hold)->node_allocation;
        Amount rest = free;
        rest.gpus = wanted.gpus;
        const bool lacks_only_gpus = rest.covers(wanted);
        if (lacks_only_gpus && held.gpus.empty()) continue;

        free.cpus += held.cpus;
        free.gpus += static_cast<int>(held.gpus.size());
        free.memory += held.memory;
        lost += work_lost(**hold, window);
    }
    return lost;
}

void put_cheapest_to_clear_first(std::vector<Offer>& offers, const std::vector<Lane>& lanes,
                                 const Need& need, const Window& window) {
    Window gentle = window;
    gentle.evicts = kLeavingTier;
    std::vector<std::tuple<double, int, int, std::size_t>> ranks;
    for (std::size_t i = 0; i < offers.size(); ++i) {
        const Lane& lane = lanes[offers[i].node];
        const Amount free = lane.free_in(gentle);
        ranks.emplace_back(work_lost_on(lane, free, need.largest, window), -free.gpus, -free.cpus,
                           i);
    }
    std::ranges::sort(ranks);

    const std::vector<Offer> unsorted = offers;
    for (std::size_t i = 0; i < ranks.size(); ++i) offers[i] = unsorted[std::get<3>(ranks[i])];
}

// Moves to the front the offers that place() would choose, and returns how many they are.
std::size_t shortlist(std::vector<Offer>& offers, const Need& need) {
    const auto snugness = [&](const Offer& offer) { return snugness_of(offer, need); };
    const std::size_t count = std::min(offers.size(), static_cast<std::size_t>(need.pieces));
    const auto middle = offers.begin() + static_cast<std::ptrdiff_t>(count);
    const auto holds_all = [&](const Offer& offer) { return offer.free.covers(need.total); };

    if (need.one_each) {
        std::ranges::partial_sort(offers, middle, {}, [&](const Offer& offer) {
            return std::pair(!offer.free.covers(need.largest), snugness(offer));
        });
    } else if (std::ranges::any_of(offers, holds_all)) {
        std::ranges::partial_sort(offers, offers.begin() + 1, {}, [&](const Offer& offer) {
            return std::pair(!holds_all(offer), snugness(offer));
        });
        return 1;
    } else {
        std::ranges::partial_sort(offers, middle, {}, [](const Offer& offer) {
            return std::tuple(-offer.free.gpus, -offer.free.cpus, offer.node);
        });
    }
    return count;
}

}  // namespace

Calendar::Calendar(const std::vector<Node>& nodes, const std::vector<NodeReservation>& reservations,
                   Counts licenses)
    : licenses_(std::move(licenses)) {
    lanes_.reserve(nodes.size());
    for (const Node& node : nodes) {
        const auto position = static_cast<std::uint32_t>(lanes_.size());
        positions_[node.name] = position;
        lanes_.emplace_back(node, position);
        if (node.owners.empty()) continue;
        const Tiers next_bit = kLeavingTier >> (bits_of_owners_.size() + 1);
        all_owners_ |= bits_of_owners_.try_emplace(node.owners, next_bit).first->second;
    }
    for (const NodeReservation& reservation : reservations) {
        for (const auto& node : reservation.nodes) {
            if (positions_.contains(node)) lanes_[positions_[node]].close(reservation);
        }
    }
}

Calendar::Ownership Calendar::ownership_of(const Submission& submission) const {
    Tiers own = 0;
    for (const auto& [owners, bit] : bits_of_owners_) {
        if (submission.is_from(owners)) own |= bit;
    }
    return {.own = own, .others = all_owners_ & ~own};
}

// A job keeps only the bit of the node's own owners, so that they preempt it there and nowhere
// else. An owner's job yields to no QOS on its own node, or the two jobs would preempt each other
// in turn.
Tiers Calendar::tier_on(std::uint32_t node, Tiers tier) const {
    const People& owners = lanes_[node].node().owners;
    if (owners.empty()) return tier & ~all_owners_;
    const Tiers bit = bits_of_owners_.at(owners);
    const bool is_owners = (tier & bit) == 0;
    return is_owners ? tier & (kGuestTier | kLeavingTier) : (tier & ~all_owners_) | bit;
}

const Lane* Calendar::find(const std::string& node) const {
    const auto found = positions_.find(node);
    return found == positions_.end() ? nullptr : &lanes_[found->second];
}

void Calendar::refresh(const std::string& node) {
    if (positions_.contains(node)) lanes_[positions_[node]].refresh();
}

void Calendar::hold(const Allocation& allocation, Hold hold) {
    // What is booked after a job with no limit must still end after it starts.
    if (hold.from < kNever) hold.until = std::min(hold.until, kNever);
    if (!allocation.empty() && !allocation.front().licenses.empty())
        hold_licenses(allocation.front(), hold);

    const Tiers tier = hold.tier;
    for (const NodeAllocation& node_allocation : allocation) {
        if (node_allocation.gpu_share) with_shares_.insert(hold.owner);
        const auto position = positions_.find(node_allocation.node);
        if (position == positions_.end()) continue;
        hold.tier = tier_on(position->second, tier);
        hold.node_allocation = std::make_shared<NodeAllocation>(node_allocation);
        lanes_[position->second].add(hold);
        places_[hold.owner].push_back(position->second);
    }
}

// Owning a node, or being its queue's own job, gives no right to another job's licences. So a job
// gives those up only to a QOS that preempts its own.
void Calendar::hold_licenses(const NodeAllocation& first, Hold hold) {
    if (const auto position = positions_.find(first.node); position != positions_.end())
        hold.tier = tier_on(position->second, hold.tier);
    hold.tier &= ~(all_owners_ | kGuestTier);
    hold.node_allocation =
        std::make_shared<NodeAllocation>(NodeAllocation{.licenses = first.licenses});
    licenses_.add(hold);
}

void Calendar::release(JobId owner) {
    licenses_.remove(owner);
    with_shares_.erase(owner);
    const auto held = places_.extract(owner);
    if (!held) return;
    for (const auto node : held.mapped()) lanes_[node].remove(owner);
}

void Calendar::evict(JobId job, Instant by) {
    for (const auto node : places_[job]) lanes_[node].evict(job, by);
    licenses_.evict(job, by);
}

void Calendar::set_end(JobId job, Instant until) {
    until = std::min(until, kNever);
    const auto set_in = [&](auto& holder) {
        const auto found = std::ranges::find(holder.holds(), job, &Hold::owner);
        if (found == holder.holds().end()) return;
        Hold hold = *found;
        hold.until = until;
        holder.remove(job);
        holder.add(hold);
    };
    for (const auto node : places_[job]) set_in(lanes_[node]);
    set_in(licenses_);
}

// Empty unless packing.h is to choose the node. It does so for a job on one node that starts now,
// if the job has a share or might land among jobs that do.
std::optional<GpuJobTotals> Calendar::totals_to_pack_by(const Demand& demand,
                                                        const Window& window) const {
    const bool has_share = window.extra != nullptr && window.extra->has_limited_share();
    if (!has_share && (with_shares_.empty() || window.shares_gpus)) return std::nullopt;
    if (window.start != kPresent || demand.need.pieces > 1) return std::nullopt;

    GpuJobTotals load;
    for (const auto node : demand.nodes) load.add(lanes_[node].gpu_job_totals());
    return has_share || load.shares > 0 ? std::optional(load) : std::nullopt;
}

std::optional<Allocation> Calendar::fit(const Demand& demand, const Window& window) const {
    if (!licenses_.has_room_for(demand.resources.licenses, window)) return std::nullopt;
    return fit_on_nodes(demand, window);
}

std::optional<Allocation> Calendar::fit_on_nodes(const Demand& demand, const Window& window) const {
    Supply supply(demand.need);
    std::vector<Offer> offers;
    for (const auto node : demand.nodes) {
        const Amount free = lanes_[node].free_in(window);
        if (!free.covers(demand.need.least)) continue;
        const bool is_of_use = supply.count(free);
        if (is_of_use) offers.push_back({free, node});
    }
    if (!supply.is_enough()) return std::nullopt;

    const Queue anywhere{.has_every_node = true, .shares_gpus = window.shares_gpus};
    const auto place_on = [&](std::span<Offer> chosen) {
        std::ranges::sort(chosen, {}, &Offer::node);
        Rooms rooms;
        for (const Offer& offer : chosen) rooms.push_back(lanes_[offer.node].room_in(window));
        return place(demand.resources, anywhere, rooms,
                     window.extra != nullptr && window.extra->slices_stand_in);
    };

    std::size_t likely = std::min(offers.size(), static_cast<std::size_t>(demand.need.pieces));
    if (window.evicts != 0) {
        put_cheapest_to_clear_first(offers, lanes_, demand.need, window);
    } else if (const auto load = totals_to_pack_by(demand, window)) {
        put_least_wasteful_first(offers, lanes_, demand.need, window, *load);
    } else {
        likely = shortlist(offers, demand.need);
    }

    auto allocation = place_on(std::span(offers).first(likely));
    return allocation || likely == offers.size() ? allocation : place_on(offers);
}

std::optional<Opening> Calendar::earliest(const Demand& demand, Window window,
                                          Seconds limit) const {
    const Counts& licenses = demand.resources.licenses;
    if (licenses.empty()) return earliest_on_nodes(demand, window, limit);

    while (const auto start = licenses_.earliest(licenses, window, limit)) {
        window.start = *start;
        auto opening = earliest_on_nodes(demand, window, limit);
        if (!opening || opening->start == *start) return opening;
        window.start = opening->start;
    }
    return std::nullopt;
}

std::optional<Opening> Calendar::earliest_on_nodes(const Demand& demand, Window window,
                                                   Seconds limit) const {
    using Visit = std::pair<Instant, std::size_t>;
    std::vector<Visit> first_visits;
    first_visits.reserve(demand.nodes.size());
    for (std::size_t i = 0; i < demand.nodes.size(); ++i) {
        if (lanes_[demand.nodes[i]].capacity().covers(demand.need.least))
            first_visits.emplace_back(window.start, i);
    }
    std::priority_queue visits(std::greater<>{}, std::move(first_visits));

    std::vector<Amount> counted(demand.nodes.size(), {.cpus = -1});
    Supply supply(demand.need);
    while (!visits.empty()) {
        window.start = visits.top().first;
        window.end = end_after(window.start, limit);
        while (!visits.empty() && visits.top().first == window.start) {
            const std::size_t i = visits.top().second;
            const Lane& lane = lanes_[demand.nodes[i]];
            visits.pop();
            supply.count(counted[i], -1);
            counted[i] = lane.free_in(window);
            supply.count(counted[i]);
            if (const Instant next = lane.next_opening(window.start); next != Instant::max())
                visits.emplace(next, i);
        }

        if (!supply.is_enough()) continue;
        if (auto allocation = fit_on_nodes(demand, window))
            return Opening{window.start, std::move(*allocation)};
    }
    return std::nullopt;
}

bool Calendar::has_room_for(const Allocation& allocation, const Window& window) const {
    return std::ranges::all_of(allocation, [&](const NodeAllocation& node_allocation) {
        const Lane* lane = find(node_allocation.node);
        return lane != nullptr && lane->has_room_for(node_allocation, window) &&
               licenses_.has_room_for(node_allocation.licenses, window);
    });
}

}  // namespace berth::scheduler
