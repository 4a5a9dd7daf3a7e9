#include "controller/scheduler/placement.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "controller/scheduler/suitability.h"
#include "controller/scheduler/topology.h"

namespace berth::scheduler {
namespace {

// A request, with what follows from its queue and its nodes.
struct Request {
    const Resources& resources;
    std::optional<GpuShare> share;
    bool shares_gpus = false;
    bool slices_stand_in = false;
};

// A room, and what the request has taken of it so far.
class Slot {
public:
    Slot(Room room, const Request& request)
        : room_(std::move(room)),
          request_(&request),
          resources_(&request.resources),
          node_allocation_{.shares_gpus = request.shares_gpus} {}

    bool used() const { return !node_allocation_.node.empty(); }

    // How many pieces of this chunk fit, beside what the request needs once on each host.
    int capacity(const Chunk& chunk) const {
        if (!chunk.host.empty() && chunk.host != room_.node->name) return 0;
        std::int64_t pieces = chunk.count;
        const auto limit = [&](std::int64_t free, std::int64_t once, std::int64_t each) {
            if (free < once) pieces = 0;
            if (each > 0) pieces = std::min(pieces, std::max<std::int64_t>(free - once, 0) / each);
        };
        limit(std::max(room_.cpus, 0), 0, chunk.cpus);
        limit(gpus_free_for(chunk), gpus_for_host(), chunk.gpus);
        limit(std::max<Mib>(room_.memory, 0), memory_for_host(), memory_of(chunk));
        for (const auto& [name, amount] : resources_->counts_per_host)
            limit(amount_of(room_.counts, name), count_for_host(name), 0);
        for (const auto& [name, amount] : chunk.counts)
            limit(amount_of(room_.counts, name), count_for_host(name), amount);
        return static_cast<int>(pieces);
    }

    void take(const Chunk& chunk, int pieces) {
        const Mib memory = memory_for_host() + (pieces * memory_of(chunk));
        const int gpus = gpus_for_host() + (pieces * chunk.gpus);
        if (!used()) take_counts(resources_->counts_per_host, 1);
        take_counts(chunk.counts, pieces);
        node_allocation_.node = room_.node->name;
        node_allocation_.tasks += pieces * chunk.tasks;
        node_allocation_.cpus += pieces * chunk.cpus;
        node_allocation_.memory += memory;
        room_.cpus -= pieces * chunk.cpus;
        room_.memory -= memory;

        std::vector<const Gpu*> suitable = room_.gpus;
        std::erase_if(suitable, [&](const Gpu* gpu) { return !suits_chunk(*gpu, chunk); });
        for (const Gpu* gpu : best_linked(std::move(suitable), static_cast<std::size_t>(gpus))) {
            node_allocation_.gpus.push_back(*gpu);
            std::erase(room_.gpus, gpu);
        }
    }

    const Node* node() const { return room_.node; }

    bool is_finished() const { return is_finished_; }
    NodeAllocation finish() {
        is_finished_ = true;
        if (resources_->all_memory) node_allocation_.memory += room_.memory;
        if (resources_->exclusive) {
            node_allocation_.cpus += room_.cpus;
            for (const Gpu* gpu : room_.gpus) node_allocation_.gpus.push_back(*gpu);
        }
        if (!node_allocation_.gpus.empty()) node_allocation_.gpu_share = request_->share;
        std::ranges::sort(node_allocation_.gpus, {}, &Gpu::index);
        node_allocation_.threads =
            nearest_threads(room_.layout, node_allocation_, room_.node->hardware);
        // The node knows these, and they would swell every record of the job.
        for (Gpu& gpu : node_allocation_.gpus) gpu.near_threads = gpu.links = {};
        return std::move(node_allocation_);
    }

private:
    bool suits_chunk(const Gpu& gpu, const Chunk& chunk) const {
        return suits(gpu, chunk.gpu_kind, request_->share, request_->slices_stand_in);
    }
    std::int64_t gpus_free_for(const Chunk& chunk) const {
        const std::int64_t gpus = std::ranges::count_if(
            room_.gpus, [&](const Gpu* gpu) { return suits_chunk(*gpu, chunk); });
        if (!request_->slices_stand_in || names_slices(chunk.gpu_kind.model)) return gpus;
        return node_allocation_.gpus.empty() ? std::min<std::int64_t>(gpus, 1) : 0;
    }

    static std::int64_t amount_of(const Counts& counts, const std::string& name) {
        const auto found = counts.find(name);
        return found == counts.end() ? 0 : found->second;
    }
    void take_counts(const Counts& counts, int times) {
        for (const auto& [name, amount] : counts) {
            node_allocation_.counts[name] += amount * times;
            room_.counts[name] -= amount * times;
        }
    }

    std::int64_t count_for_host(const std::string& name) const {
        return used() ? 0 : amount_of(resources_->counts_per_host, name);
    }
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
    const Request* request_;
    const Resources* resources_;
    NodeAllocation node_allocation_;
    bool is_finished_ = false;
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

std::optional<Allocation> fill(const Request& request, const std::vector<const Room*>& rooms) {
    const Resources& resources = request.resources;
    const bool scatter = resources.spread == Spread::scatter;
    // A slot is made only when its room is reached, since the first few rooms are usually enough.
    std::deque<Slot> slots;
    std::vector<std::pair<const Chunk*, Slot*>> visits;

    for (const Chunk* chunk : hardest_first(resources)) {
        int left = chunk->count;
        for (std::size_t at = 0; left > 0 && at < rooms.size(); ++at) {
            if (at == slots.size()) slots.emplace_back(*rooms[at], request);
            Slot& slot = slots[at];
            if (scatter && slot.used()) continue;
            const int pieces = std::min(slot.capacity(*chunk), scatter ? 1 : left);
            if (pieces == 0) continue;
            slot.take(*chunk, pieces);
            visits.emplace_back(chunk, &slot);
            left -= pieces;
        }
        if (left > 0) return std::nullopt;
    }

    // Hosts are listed in the order of the chunks as they were written, and then in the site's.
    std::ranges::sort(
        visits, {}, [](const auto& visit) { return std::pair(visit.first, visit.second->node()); });
    Allocation allocation;
    for (const auto& [chunk, slot] : visits) {
        if (!slot->is_finished()) allocation.push_back(slot->finish());
    }
    if (!allocation.empty()) allocation.front().licenses = resources.licenses;

    const bool too_spread =
        resources.most_hosts > 0 && std::ssize(allocation) > resources.most_hosts;
    return too_spread ? std::nullopt : std::optional(std::move(allocation));
}

std::vector<const Node*> nodes_in(const std::vector<const Room*>& rooms) {
    std::vector<const Node*> nodes(rooms.size());
    std::ranges::transform(rooms, nodes.begin(), &Room::node);
    return nodes;
}

bool is_available(const Room& room, const Resources& resources) {
    if (resources.exclusive && room.has_jobs) return false;
    return !resources.all_memory || room.memory == room.node->hardware.memory;
}

}  // namespace

Room Room::whole(const Node& node) {
    Room room{.node = &node,
              .cpus = node.hardware.cpus,
              .memory = node.hardware.memory,
              .counts = node.counts};
    room.gpus.reserve(node.hardware.gpus.size());
    for (const Gpu& gpu : node.hardware.gpus) room.gpus.push_back(&gpu);
    return room;
}

bool may_use(const Node& node, const Resources& resources, const Queue& queue) {
    if (!queue.has(node) || is_among(node.name, resources.excluded_hosts)) return false;
    if (!resources.candidate_hosts.empty() && !is_among(node.name, resources.candidate_hosts))
        return false;
    return has_features(node, resources.features);
}

std::optional<Allocation> place(const Resources& resources, const Queue& queue, const Rooms& rooms,
                                std::optional<bool> slices_stand_in) {
    std::vector<const Room*> usable;
    usable.reserve(rooms.size());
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

    const std::optional<GpuShare> share = share_asked_by(resources);
    const Request request{.resources = resources,
                          .share = share,
                          .shares_gpus = queue.shares_gpus || share.has_value(),
                          .slices_stand_in = slices_stand_in
                                                 ? *slices_stand_in
                                                 : do_slices_stand_in(resources, nodes_in(usable))};
    if (resources.spread == Spread::scatter) return fill(request, usable);
    for (const Room* room : usable) {
        if (auto allocation = fill(request, {room})) return allocation;
    }
    if (resources.spread == Spread::pack) return std::nullopt;
    std::ranges::stable_sort(usable, std::greater{}, size);  // to span as few hosts as it can
    return fill(request, usable);
}

}  // namespace berth::scheduler
