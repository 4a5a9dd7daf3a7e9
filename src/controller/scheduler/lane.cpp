#include "controller/scheduler/lane.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

bool overlaps(Instant from, Instant until, const Window& window) {
    return from < window.end && until > window.start;
}

bool is_usable(const std::string& reservation, const Strings* usable) {
    return usable != nullptr && is_among(reservation, *usable);
}

}  // namespace

void Lane::Use::add(const Hold& hold) {
    ++jobs;
    cpus += hold.node_allocation->cpus;
    memory += hold.node_allocation->memory;
    if (hold.node_allocation->shares_gpus) {
        shared_gpus |= hold.gpus;
    } else {
        gpus |= hold.gpus;
    }
}

GpuSet Lane::gpus_of(const NodeAllocation& node_allocation) const {
    const std::vector<Gpu>& all = node_->hardware.gpus;
    GpuSet gpus;
    for (const Gpu& gpu : node_allocation.gpus) {
        const auto at =
            static_cast<std::size_t>(std::ranges::find(all, gpu.uuid, &Gpu::uuid) - all.begin());
        if (at < std::min(all.size(), gpus.size())) gpus.set(at);
    }
    return gpus;
}

void Lane::refresh() {
    for (Hold& hold : holds_) hold.gpus = gpus_of(*hold.node_allocation);
    rebuild();
}

void Lane::add(Hold hold) {
    hold.gpus = gpus_of(*hold.node_allocation);
    holds_.insert(std::ranges::upper_bound(holds_, hold.until, {}, &Hold::until), hold);
    if (hold.from == kPresent) {
        rebuild();
        return;
    }
    draw(hold);
    tiers_ |= hold.tier;
    is_plain_ = false;
}

void Lane::remove(JobId owner) {
    const auto removed =
        std::erase_if(holds_, [&](const Hold& hold) { return hold.owner == owner; });
    if (removed > 0) rebuild();
}

void Lane::evict(JobId job, Instant by) {
    const auto found = std::ranges::find(holds_, job, &Hold::owner);
    if (found == holds_.end()) return;
    found->until = std::min(found->until, by);
    found->tier = kLeavingTier;
    std::ranges::stable_sort(holds_, {}, &Hold::until);
    rebuild();
}

void Lane::close(const NodeReservation& reservation) {
    closures_.push_back({reservation.from, reservation.until, reservation.name});
    is_plain_ = false;
}

void Lane::rebuild() {
    // From the end of time backwards, each job that is running adds to the use.
    steps_.assign(1, {});
    tiers_ = 0;
    for (std::size_t i = holds_.size(); i-- > 0;) {
        const Hold& hold = holds_[i];
        tiers_ |= hold.tier;
        if (hold.from != kPresent) continue;
        if (steps_.size() == 1 || steps_[steps_.size() - 2].from != hold.until) {
            steps_.push_back(steps_.back());
            steps_[steps_.size() - 2].from = hold.until;
        }
        steps_.back().add(hold);
    }
    std::ranges::reverse(steps_);

    const Hardware& hardware = node_->hardware;
    const GpuSet held = steps_.front().gpus | steps_.front().shared_gpus;
    usable_.reset();
    for (std::size_t i = 0; i < std::min(hardware.gpus.size(), usable_.size()); ++i)
        usable_[i] = hardware.gpus[i].fault.empty() && (held[i] || !hardware.gpus[i].occupied);
    capacity_ = {.cpus = hardware.cpus - hardware.fenced_cpus(),
                 .gpus = static_cast<int>(usable_.count()),
                 .memory = hardware.memory,
                 .whole_node = true,
                 .whole_memory = true};
    if (!node_->takes_jobs()) capacity_ = {.cpus = -1};

    free_now_ = amount_beside(steps_.front(), {});
    is_plain_ = closures_.empty() && steps_.front().shared_gpus.none();
    for (const Hold& hold : holds_) {
        if (hold.from == kPresent) continue;
        draw(hold);
        is_plain_ = false;
    }
}

std::size_t Lane::step_at(Instant moment) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(steps_, moment, {}, &Use::from) -
                                    steps_.begin()) -
           1;
}

void Lane::draw(const Hold& hold) {
    for (const Instant edge : {hold.from, hold.until}) {
        const std::size_t at = step_at(edge);
        if (steps_[at].from == edge) continue;
        Use later = steps_[at];
        later.from = edge;
        steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>(at) + 1, later);
    }
    for (std::size_t at = step_at(hold.from); steps_[at].from < hold.until; ++at)
        steps_[at].add(hold);
}

Lane::Use Lane::use_in(const Window& window) const {
    for (const Closure& closure : closures_) {
        if (overlaps(closure.from, closure.until, window) &&
            !is_usable(closure.name, window.reservations))
            return {.jobs = 1, .cpus = kMaxCount, .gpus = usable_};
    }

    Use use;
    if ((tiers_ & window.evicts) != 0) {
        for (const Hold& hold : holds_) {
            if ((hold.tier & window.evicts) == 0 && overlaps(hold.from, hold.until, window))
                use.add(hold);
        }
        return use;
    }

    for (std::size_t at = step_at(window.start); at < steps_.size() && steps_[at].from < window.end;
         ++at) {
        const Use& step = steps_[at];
        use.jobs = std::max(use.jobs, step.jobs);
        use.cpus = std::max(use.cpus, step.cpus);
        use.memory = std::max(use.memory, step.memory);
        use.gpus |= step.gpus;
        use.shared_gpus |= step.shared_gpus;
        if (is_plain_) break;
    }
    return use;
}

GpuSet Lane::gpus_beside(const Use& use, const Window& window) const {
    return usable_ & ~(window.shares_gpus ? use.gpus : use.gpus | use.shared_gpus);
}

Amount Lane::amount_beside(const Use& use, const Window& window) const {
    if (capacity_.cpus < use.cpus) return {.cpus = -1};
    return {.cpus = capacity_.cpus - use.cpus,
            .gpus = capacity_.gpus == 0 ? 0 : static_cast<int>(gpus_beside(use, window).count()),
            .memory = std::max<Mib>(capacity_.memory - use.memory, 0),
            .whole_node = use.jobs == 0,
            .whole_memory = use.memory == 0};
}

Room Lane::room_in(const Window& window) const {
    const Use use = use_in(window);
    const Amount free = amount_beside(use, window);
    Room room{.node = node_, .cpus = free.cpus, .memory = free.memory, .has_jobs = use.jobs > 0};

    // A job that starts now prefers the GPUs that the fewest running jobs hold. A booking prefers
    // the GPUs that are held now, and so leaves the free ones to other jobs.
    std::vector<std::pair<std::pair<int, Millis>, const Gpu*>> ranked;
    const GpuSet gpus = gpus_beside(use, window);
    for (std::size_t i = 0; i < std::min(node_->hardware.gpus.size(), gpus.size()); ++i) {
        if (!gpus[i]) continue;
        auto& [users, seniority] =
            ranked.emplace_back(std::pair(0, Millis{0}), &node_->hardware.gpus[i]).first;
        for (const Hold& hold : holds_) {
            if (!hold.gpus[i] || hold.from != kPresent) continue;
            users += window.start == kPresent ? 1 : -1;
            if (window.evicts != 0 && hold.tier != kLeavingTier) seniority = kNever - hold.started;
        }
    }
    std::ranges::sort(ranked);
    for (const auto& [rank, gpu] : ranked) room.gpus.push_back(gpu);

    if (window.start != kPresent) return room;
    for (const Cpu& cpu : node_->hardware.layout) {
        const auto has_it = [&](const Hold& hold) {
            return hold.from == kPresent &&
                   std::ranges::binary_search(hold.node_allocation->threads, cpu.threads.front());
        };
        if (!cpu.fenced && !cpu.threads.empty() && std::ranges::none_of(holds_, has_it))
            room.layout.push_back(&cpu);
    }
    return room;
}

Instant Lane::next_opening(Instant after) const {
    const std::size_t at = step_at(after) + 1;
    Instant next = at < steps_.size() ? steps_[at].from : Instant::max();
    for (const Closure& closure : closures_) {
        if (closure.until > after) next = std::min(next, closure.until);
    }
    return next;
}

std::vector<Instant> Lane::narrowings() const {
    std::vector<Instant> moments;
    if (is_plain_) return moments;
    for (const Hold& hold : holds_) {
        if (hold.from != kPresent) moments.push_back(hold.from);
    }
    for (const Closure& closure : closures_) moments.push_back(closure.from);
    return moments;
}

Instant Lane::open_until(const Strings* reservations) const {
    Instant until = Instant::max();
    for (const Closure& closure : closures_) {
        if (!is_usable(closure.name, reservations)) until = std::min(until, closure.from);
    }
    return until;
}

bool Lane::has_room_for(const NodeAllocation& node_allocation, const Window& window) const {
    const Use use = use_in(window);
    return (gpus_of(node_allocation) & ~gpus_beside(use, window)).none() &&
           amount_beside(use, window)
               .covers({node_allocation.cpus, static_cast<int>(node_allocation.gpus.size()),
                        node_allocation.memory});
}

bool Lane::has_idle_part_of(const NodeAllocation& node_allocation) const {
    if (node_allocation.gpus.empty()) return free_now_.cpus > 0;
    return (gpus_of(node_allocation) & gpus_beside(steps_.front(), {})).any();
}

std::vector<JobId> Lane::victims_for(const NodeAllocation& node_allocation,
                                     const Window& window) const {
    std::vector<const Hold*> movable;
    for (const Hold& hold : holds_) {
        if (hold.owner > 0 && (hold.tier & window.evicts & ~kLeavingTier) != 0)
            movable.push_back(&hold);
    }
    std::ranges::sort(movable, {},
                      [](const Hold* hold) { return std::pair(hold->started, hold->owner); });

    // The oldest jobs are spared first, for as long as the allocation still fits beside them.
    Use use = use_in(window);
    const GpuSet wanted = gpus_of(node_allocation);
    std::vector<JobId> victims;
    for (const Hold* hold : movable) {
        Use with = use;
        with.add(*hold);
        if ((wanted & ~gpus_beside(with, window)).none() &&
            amount_beside(with, window).covers({node_allocation.cpus, 0, node_allocation.memory})) {
            use = with;
        } else {
            victims.insert(victims.begin(), hold->owner);
        }
    }
    return victims;
}

}  // namespace berth::scheduler
