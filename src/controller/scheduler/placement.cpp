#include "controller/scheduler/placement.h"

#include <algorithm>
#include <tuple>

#include "controller/scheduler/topology.h"

namespace berth::scheduler {
namespace {

// A room, and what the request has taken of it so far.
class Slot {
public:
    Slot(Room room, const Resources& resources, bool shares_gpus)
        : room_(std::move(room)),
          resources_(&resources),
          node_allocation_{.shares_gpus = shares_gpus} {}

    bool used() const { return !node_allocation_.node.empty(); }

    // How many pieces of this chunk fit, beside what the request needs once on each host.
    int capacity(const Chunk& chunk) const {
        if (!chunk.host.empty() && chunk.host != room_.node->name) return 0;
        const auto gpus = std::ranges::count_if(
            room_.gpus, [&](const Gpu* gpu) { return is_of_kind(*gpu, chunk.gpu_kind); });
        std::int64_t pieces = chunk.count;
        const auto limit = [&](std::int64_t free, std::int64_t once, std::int64_t each) {
            if (free < once) pieces = 0;
            if (each > 0) pieces = std::min(pieces, std::max<std::int64_t>(free - once, 0) / each);
        };
        limit(std::max(room_.cpus, 0), 0, chunk.cpus);
        limit(gpus, gpus_for_host(), chunk.gpus);
        limit(std::max<Mib>(room_.memory, 0), memory_for_host(), memory_of(chunk));
        return static_cast<int>(pieces);
    }

    void take(const Chunk& chunk, int pieces) {
        const Mib memory = memory_for_host() + (pieces * memory_of(chunk));
        const int gpus = gpus_for_host() + (pieces * chunk.gpus);
        node_allocation_.node = room_.node->name;
        node_allocation_.tasks += pieces * chunk.tasks;
        node_allocation_.cpus += pieces * chunk.cpus;
        node_allocation_.memory += memory;
        room_.cpus -= pieces * chunk.cpus;
        room_.memory -= memory;

        std::vector<const Gpu*> suitable = room_.gpus;
        std::erase_if(suitable, [&](const Gpu* gpu) { return !is_of_kind(*gpu, chunk.gpu_kind); });
        for (const Gpu* gpu : best_linked(std::move(suitable), static_cast<std::size_t>(gpus))) {
            node_allocation_.gpus.push_back(*gpu);
            std::erase(room_.gpus, gpu);
        }
    }

    const Node* node() const { return room_.node; }

    NodeAllocation finish() {
        if (resources_->all_memory) node_allocation_.memory += room_.memory;
        if (resources_->exclusive) {
            node_allocation_.cpus += room_.cpus;
            for (const Gpu* gpu : room_.gpus) node_allocation_.gpus.push_back(*gpu);
        }
        std::ranges::sort(node_allocation_.gpus, {}, &Gpu::index);
        node_allocation_.threads =
            nearest_threads(room_.layout, node_allocation_, room_.node->hardware);
        // The node knows these, and they would swell every record of the job.
        for (Gpu& gpu : node_allocation_.gpus) gpu.near_threads = gpu.links = {};
        return std::move(node_allocation_);
    }

private:
    int gpus_for_host() const { return used() ? 0 : resources_->gpus_per_host; }
    Mib memory_for_host() const {
        return used() ? 0
                      : resources_->memory_per_host +
                            (resources_->memory_per_gpu * resources_->gpus_per_host);
    }
    Mib memory_of(const Chunk& chunk) const {
        return chunk.memory + (resources_->memory_per_cpu * chunk.cpus) +
               (resources_->memory_per_gpu * chunk.gpus);
    }

    Room room_;
    const Resources* resources_;
    NodeAllocation node_allocation_;
};

// The chunks that are hardest to place come first: those tied to a host, then the largest.
std::vector<const Chunk*> hardest_first(const Resources& resources) {
    std::vector<const Chunk*> chunks;
    chunks.reserve(resources.chunks.size());
    for (const Chunk& chunk : resources.chunks) chunks.push_back(&chunk);
    std::ranges::stable_sort(chunks, std::greater{}, [](const Chunk* chunk) {
        return std::tuple(!chunk->host.empty(), !chunk->gpu_kind.model.empty(), chunk->gpus,
                          chunk->cpus, chunk->memory);
    });
    return chunks;
}

std::optional<Allocation> fill(const Resources& resources, const Queue& queue,
                               const std::vector<const Room*>& rooms) {
    const bool scatter = resources.spread == Spread::scatter;
    std::vector<Slot> slots;
    slots.reserve(rooms.size());
    for (const Room* room : rooms) slots.emplace_back(*room, resources, queue.shares_gpus);
    std::vector<std::pair<const Chunk*, Slot*>> visits;

    for (const Chunk* chunk : hardest_first(resources)) {
        int left = chunk->count;
        for (auto slot = slots.begin(); left > 0 && slot != slots.end(); ++slot) {
            if (scatter && slot->used()) continue;
            const int pieces = std::min(slot->capacity(*chunk), scatter ? 1 : left);
            if (pieces == 0) continue;
            slot->take(*chunk, pieces);
            visits.emplace_back(chunk, &*slot);
            left -= pieces;
        }
        if (left > 0) return std::nullopt;
    }

    // Hosts are listed in the order of the chunks as they were written, and then in the site's.
    std::ranges::sort(
        visits, {}, [](const auto& visit) { return std::pair(visit.first, visit.second->node()); });
    std::vector<const Slot*> listed;
    Allocation allocation;
    for (const auto& [chunk, slot] : visits) {
        if (std::ranges::find(listed, slot) != listed.end()) continue;
        listed.push_back(slot);
        allocation.push_back(slot->finish());
    }

    const bool too_spread =
        resources.most_hosts > 0 && std::ssize(allocation) > resources.most_hosts;
    return too_spread ? std::nullopt : std::optional(std::move(allocation));
}

bool is_available(const Room& room, const Resources& resources) {
    if (resources.exclusive && room.has_jobs) return false;
    return !resources.all_memory || room.memory == room.node->hardware.memory;
}

}  // namespace

Room Room::whole(const Node& node) {
    Room room{.node = &node, .cpus = node.hardware.cpus, .memory = node.hardware.memory};
    for (const Gpu& gpu : node.hardware.gpus) room.gpus.push_back(&gpu);
    return room;
}

bool may_use(const Node& node, const Resources& resources, const Queue& queue) {
    if (!queue.has(node) || is_among(node.name, resources.excluded_hosts)) return false;
    if (!resources.candidate_hosts.empty() && !is_among(node.name, resources.candidate_hosts))
        return false;
    return has_features(node, resources.features);
}

std::optional<Allocation> place(const Resources& resources, const Queue& queue,
                                const Rooms& rooms) {
    std::vector<const Room*> usable;
    std::size_t free_gpus = 0;
    std::int64_t free_cpus = 0;
    for (const Room& room : rooms) {
        if (!is_available(room, resources) || !may_use(*room.node, resources, queue)) continue;
        usable.push_back(&room);
        free_gpus += room.gpus.size();
        free_cpus += std::max(room.cpus, 0);
    }
    if (free_cpus < resources.cpus() || std::cmp_less(free_gpus, resources.gpus()))
        return std::nullopt;

    const auto size = [](const Room* room) { return std::pair(room->gpus.size(), room->cpus); };
    std::ranges::stable_sort(usable, {}, [wants_gpus = resources.gpus() > 0](const Room* room) {
        return fit_rank(wants_gpus, room->has_jobs, static_cast<int>(room->gpus.size()),
                        room->cpus);
    });

    if (resources.spread == Spread::scatter) return fill(resources, queue, usable);
    for (const Room* room : usable) {
        if (auto allocation = fill(resources, queue, {room})) return allocation;
    }
    if (resources.spread == Spread::pack) return std::nullopt;
    std::ranges::stable_sort(usable, std::greater{}, size);  // to span as few hosts as it can
    return fill(resources, queue, usable);
}

}  // namespace berth::scheduler
