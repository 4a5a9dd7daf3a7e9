#include "scheduler/pass.h"

#include <algorithm>
#include <set>

namespace berth {
namespace {

void keep_members_of(const std::vector<const Gpu*>& other, std::vector<const Gpu*>& gpus) {
    std::erase_if(gpus,
                  [&](const Gpu* gpu) { return std::ranges::find(other, gpu) == other.end(); });
}

// Leaves in `rooms` only what `other`, a list of the same nodes, has free too.
void keep_common(Rooms& rooms, const Rooms& other) {
    for (std::size_t i = 0; i < rooms.size(); ++i) {
        Room& room = rooms[i];
        room.cpus = std::min(room.cpus, other[i].cpus);
        room.memory = std::min(room.memory, other[i].memory);
        room.has_jobs = room.has_jobs || other[i].has_jobs;
        keep_members_of(other[i].gpus, room.gpus);
        keep_members_of(other[i].shared_gpus, room.shared_gpus);
        room.layout =
            other[i].layout;  // a reservation is for a number of CPUs, not for certain ones
    }
}

Rooms usable_rooms(const std::vector<Node>& nodes, const std::vector<Holding>& holdings) {
    std::set<std::string_view> held;
    for (const Holding& holding : holdings) {
        for (const Share& share : holding.allocation) {
            for (const Gpu& gpu : share.gpus) held.insert(gpu.uuid);
        }
    }
    Rooms rooms;
    for (const Node& node : nodes) {
        if (!node.takes_jobs()) continue;
        rooms.push_back(Room::healthy(node));
        std::erase_if(rooms.back().gpus,
                      [&](const Gpu* gpu) { return gpu->occupied && !held.contains(gpu->uuid); });
    }
    return rooms;
}

}  // namespace

Instant expected_end(const JobSpec& spec, Instant start) {
    return spec.time_limit ? start + *spec.time_limit : Instant::max();
}

Pass::Pass(const std::vector<Node>& nodes, std::vector<Holding> holdings, Instant now)
    : holdings_(std::move(holdings)),
      now_(now),
      usable_(usable_rooms(nodes, holdings_)),
      free_(rooms_after(0)) {}

std::variant<Allocation, Wait> Pass::offer(const JobSpec& spec, const Queue& queue) {
    const Instant end = expected_end(spec, now_);
    const bool could_delay = reservation_ && (end == Instant::max() || end > reservation_->at);
    auto allocation = place(spec.resources, queue, could_delay ? reservation_->spare : free_);
    if (!allocation) {
        if (reservation_) return Wait::priority;
        return reserve(spec.resources, queue) ? Wait::resources : Wait::nodes_unavailable;
    }
    occupy(free_, *allocation);
    if (could_delay) occupy(reservation_->spare, *allocation);
    if (reservation_) keep_common(reservation_->spare, free_);
    holdings_.push_back({*allocation, end});
    return std::move(*allocation);
}

bool Pass::exhausted() const {
    return reservation_ &&
           std::ranges::all_of(free_, [](const Room& room) { return room.cpus <= 0; });
}

Rooms Pass::rooms_after(std::size_t released) const {
    Rooms rooms = usable_;
    for (std::size_t i = released; i < holdings_.size(); ++i)
        occupy(rooms, holdings_[i].allocation);
    return rooms;
}

std::size_t Pass::fewest_to_end(const Resources& resources, const Queue& queue) {
    std::ranges::stable_sort(holdings_, {}, &Holding::until);
    std::size_t too_few = 0;
    std::size_t enough = holdings_.size();
    while (enough - too_few > 1) {
        const std::size_t middle = (too_few + enough) / 2;
        (place(resources, queue, rooms_after(middle)) ? enough : too_few) = middle;
    }
    return enough;
}

std::optional<Forecast> Pass::forecast(const JobSpec& spec, const Queue& queue) {
    if (!place(spec.resources, queue, free_)) {
        if (holdings_.empty() || !place(spec.resources, queue, usable_)) return std::nullopt;
        const std::size_t ended = fewest_to_end(spec.resources, queue);
        if (holdings_[ended - 1].until == Instant::max()) return std::nullopt;
        now_ = std::max(now_, holdings_[ended - 1].until);
        free_ = rooms_after(ended);
        holdings_.erase(holdings_.begin(), holdings_.begin() + static_cast<std::ptrdiff_t>(ended));
    }
    const Allocation allocation = place(spec.resources, queue, free_).value_or(Allocation{});
    occupy(free_, allocation);
    holdings_.push_back({allocation, expected_end(spec, now_)});
    return Forecast{now_, nodes_of(allocation)};
}

bool Pass::reserve(const Resources& resources, const Queue& queue) {
    if (holdings_.empty() || !place(resources, queue, usable_)) return false;
    const std::size_t enough = fewest_to_end(resources, queue);
    Rooms spare = rooms_after(enough);
    // Reserve the GPUs that are busy anyway, and leave those that are free now to others.
    for (std::size_t i = 0; i < spare.size(); ++i) {
        std::ranges::stable_partition(spare[i].gpus, [&](const Gpu* gpu) {
            return std::ranges::find(free_[i].gpus, gpu) == free_[i].gpus.end();
        });
    }
    occupy(spare, place(resources, queue, spare).value_or(Allocation{}));
    keep_common(spare, free_);
    reservation_ = {holdings_[enough - 1].until, std::move(spare)};
    return true;
}

}  // namespace berth
