#include "controller/scheduler/lane.h"

#include <algorithm>
#include <tuple>

namespace berth::scheduler {
namespace {

bool is_usable(const std::string& reservation, const Strings* usable) {
    return usable != nullptr && is_among(reservation, *usable);
}

}  // namespace

void GpuJobTotals::add(const NodeAllocation& node_allocation) {
    if (node_allocation.gpus.empty()) return;
    thousandths += gpu_thousandths_in(node_allocation);
    cpus += node_allocation.cpus;
    memory += node_allocation.memory;
    if (node_allocation.gpu_share && node_allocation.gpu_share->is_limit) ++shares;
}

void GpuJobTotals::add(const GpuJobTotals& other) {
    thousandths += other.thousandths;
    cpus += other.cpus;
    memory += other.memory;
    shares += other.shares;
}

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
    const bool is_here = mark_as_leaving(holds_, job, by);
    if (!is_here) return;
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
    gpu_job_totals_ = {};
    for (std::size_t i = holds_.size(); i-- > 0;) {
        const Hold& hold = holds_[i];
        tiers_ |= hold.tier;
        if (hold.from != kPresent) continue;
        if (steps_.size() == 1 || steps_[steps_.size() - 2].from != hold.until) {
            steps_.push_back(steps_.back());
            steps_[steps_.size() - 2].from = hold.until;
        }
        steps_.back().add(hold);
        gpu_job_totals_.add(*hold.node_allocation);
    }
    std::ranges::reverse(steps_);
    rebuild_portions();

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

// For the running jobs, whose steps must be the only ones so far.
void Lane::rebuild_portions() {
    portions_.clear();
    if (std::ranges::none_of(holds_, Portions::is_part_of)) return;

    portions_.resize(steps_.size());
    Portions sum;
    auto hold = holds_.rbegin();
    for (std::size_t at = steps_.size(); at-- > 0;) {
        for (; hold != holds_.rend() && hold->until > steps_[at].from; ++hold) {
            if (hold->from == kPresent) sum.add(*hold, *node_);
        }
        portions_[at] = sum;
    }
}

std::size_t Lane::step_at(Instant moment) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(steps_, moment, {}, &Use::from) -
                                    steps_.begin()) -
           1;
}

void Lane::draw(const Hold& hold) {
    const bool has_portions = Portions::is_part_of(hold);
    if (has_portions) portions_.resize(steps_.size());

    for (const Instant edge : {hold.from, hold.until}) {
        const std::size_t at = step_at(edge);
        if (steps_[at].from == edge) continue;
        const auto next = static_cast<std::ptrdiff_t>(at) + 1;
        Use later = steps_[at];
        later.from = edge;
        steps_.insert(steps_.begin() + next, later);
        if (!portions_.empty()) portions_.insert(portions_.begin() + next, Portions(portions_[at]));
    }

    for (std::size_t at = step_at(hold.from); steps_[at].from < hold.until; ++at) {
        steps_[at].add(hold);
        if (has_portions) portions_[at].add(hold, *node_);
    }
}

Lane::Use Lane::use_in(const Window& window) const {
    for (const Closure& closure : closures_) {
        if (window.overlaps(closure.from, closure.until) &&
            !is_usable(closure.name, window.reservations))
            return {.jobs = 1, .cpus = kMaxCount, .gpus = usable_};
    }

    Use use;
    if ((tiers_ & window.evicts) != 0) {
        for (const Hold& hold : holds_) {
            if ((hold.tier & window.evicts) == 0 && window.overlaps(hold.from, hold.until))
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

Portions Lane::portions_in(const Window& window) const {
    Portions portions;
    if (portions_.empty()) return portions;

    if ((tiers_ & window.evicts) != 0) {
        for (const Hold& hold : holds_) {
            if ((hold.tier & window.evicts) == 0 && window.overlaps(hold.from, hold.until))
                portions.add(hold, *node_);
        }
        return portions;
    }

    for (std::size_t at = step_at(window.start); at < steps_.size() && steps_[at].from < window.end;
         ++at)
        portions.raise_to(portions_[at]);
    return portions;
}

// Whether they suit the request or not, since a job that takes a whole node gets them all.
GpuSet Lane::open_gpus(const Use& use, const Portions& portions, const Window& window) const {
    const GpuSet gpus = gpus_beside(use, window);
    return window.extra == nullptr ? gpus : gpus & ~portions.cards_closed_to(*window.extra, *node_);
}

GpuSet Lane::suitable_gpus(const Window& window) const {
    if (window.extra == nullptr || !window.extra->suitable_gpus) return GpuSet().set();
    return (*window.extra->suitable_gpus)[position_];
}

Amount Lane::work_out_free(const Window& window) const {
    const Use use = use_in(window);
    Amount free = amount_beside(use, window);
    if (window.extra == nullptr || free.cpus < 0) return free;

    const Portions portions = portions_in(window);
    if (!portions.leaves(window.extra->counts, *node_)) return {.cpus = -1};
    free.gpus =
        static_cast<int>((open_gpus(use, portions, window) & suitable_gpus(window)).count());
    return free;
}

std::vector<OpenCard> Lane::open_cards(const Window& window) const {
    std::vector<OpenCard> cards;
    if (capacity_.cpus < 0) return cards;

    const Portions portions = portions_in(window);
    const GpuSet open = open_gpus(use_in(window), portions, window) & suitable_gpus(window);
    const std::vector<Gpu>& gpus = node_->hardware.gpus;
    cards.reserve(open.count());
    for (std::size_t i = 0; i < std::min(gpus.size(), open.size()); ++i) {
        if (!open[i]) continue;
        const Portions::Card card = portions.card(i);
        cards.push_back({.gpu = &gpus[i],
                         .free = std::max<Mib>(gpus[i].memory - card.taken, 0),
                         .group = card.group});
    }
    return cards;
}

// A share that starts now prefers the fullest card. Any other job that starts now prefers the GPUs
// that the fewest running jobs hold, and the smallest slices. A booking prefers the GPUs that are
// held now, and so leaves the free ones to other jobs. Of those it takes the ones that the fewest
// jobs must leave.
std::vector<const Gpu*> Lane::ranked_gpus(const GpuSet& gpus, const Portions& portions,
                                          const Window& window) const {
    const bool is_packed = window.extra != nullptr && window.extra->has_limited_share();
    const bool goes_by_jobs = !is_packed || window.start != kPresent || window.evicts != 0;

    std::vector<std::tuple<int, double, Mib, const Gpu*>> ranked;
    for (std::size_t i = 0; i < std::min(node_->hardware.gpus.size(), gpus.size()); ++i) {
        if (!gpus[i]) continue;
        int jobs = 0;
        double lost = 0;
        for (const Hold& hold : holds_) {
            if (!hold.gpus[i] || hold.from != kPresent) continue;
            ++jobs;
            if (window.evicts != 0 && hold.tier != kLeavingTier) lost += work_lost(hold, window);
        }
        if (jobs == 0 && window.start != kPresent) jobs = kMaxCount;

        const Gpu& gpu = node_->hardware.gpus[i];
        const Mib free = is_packed || gpu.slice ? gpu.memory - portions.card(i).taken : 0;
        ranked.emplace_back(goes_by_jobs ? jobs : 0, lost, free, &gpu);
    }
    std::ranges::sort(ranked);

    std::vector<const Gpu*> order;
    order.reserve(ranked.size());
    for (const auto& rank : ranked) order.push_back(std::get<const Gpu*>(rank));
    return order;
}

Room Lane::room_in(const Window& window) const {
    const Use use = use_in(window);
    const Portions portions = portions_in(window);
    const Amount free = amount_beside(use, window);
    Room room{.node = node_,
              .cpus = free.cpus,
              .memory = free.memory,
              .gpus = ranked_gpus(open_gpus(use, portions, window), portions, window),
              .has_jobs = use.jobs > 0};
    for (const auto& [name, all] : node_->counts)
        room.counts[name] = portions.left_of(name, *node_);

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

bool Lane::fits_beside(const Use& use, const Portions& portions,
                       const NodeAllocation& node_allocation, const Window& window) const {
    return (gpus_of(node_allocation) & ~open_gpus(use, portions, window)).none() &&
           amount_beside(use, window)
               .covers({.cpus = node_allocation.cpus, .memory = node_allocation.memory}) &&
           portions.leaves(node_allocation.counts, *node_);
}

bool Lane::has_room_for(const NodeAllocation& node_allocation, const Window& window) const {
    const bool has_every_gpu = gpus_of(node_allocation).count() == node_allocation.gpus.size();
    return has_every_gpu &&
           fits_beside(use_in(window), portions_in(window), node_allocation, window);
}

bool Lane::has_idle_part_of(const NodeAllocation& node_allocation) const {
    const Portions present = portions_.empty() ? Portions{} : portions_.front();
    for (const auto& [name, amount] : node_allocation.counts) {
        const std::int64_t left = present.left_of(name, *node_);
        if (left > 0 && left < amount) return true;
    }
    if (node_allocation.gpus.empty()) return free_now_.cpus > 0;

    // A card with shares on it comes free bit by bit, and each bit is idle until the last has gone.
    const GpuSet wanted = gpus_of(node_allocation);
    for (std::size_t i = 0; i < std::min(node_->hardware.gpus.size(), wanted.size()); ++i) {
        if (wanted[i] && present.card(i).taken > 0) return true;
    }
    return (wanted & gpus_beside(steps_.front(), {})).any();
}

std::vector<JobId> Lane::victims_for(const NodeAllocation& node_allocation,
                                     const Window& window) const {
    // The jobs with most to lose are spared first, for as long as the allocation still fits beside
    // them.
    Use use = use_in(window);
    Portions portions = portions_in(window);
    std::vector<JobId> victims;
    for (const Hold* hold : evictable_among(holds_, window)) {
        Use use_with = use;
        use_with.add(*hold);
        Portions portions_with = portions;
        portions_with.add(*hold, *node_);
        if (fits_beside(use_with, portions_with, node_allocation, window)) {
            use = use_with;
            portions = std::move(portions_with);
        } else {
            victims.insert(victims.begin(), hold->owner);
        }
    }
    return victims;
}

}  // namespace berth::scheduler
