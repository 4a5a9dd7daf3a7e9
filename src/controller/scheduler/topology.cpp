#include "controller/scheduler/topology.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

int link_to_all(const Gpu& gpu, const std::vector<const Gpu*>& others) {
    int total = 0;
    for (const Gpu* other : others) {
        const auto index = static_cast<std::size_t>(other->index);
        if (index < gpu.links.size()) total += std::clamp(gpu.links[index], 0, 1000);
    }
    return total;
}

bool is_near(const Cpu& cpu, const Gpu& gpu) {
    return !cpu.threads.empty() && std::ranges::binary_search(gpu.near_threads, cpu.threads[0]);
}

}  // namespace

// Grows a set greedily from each GPU in turn, and keeps the best set. Real links form islands, and
// for islands this finds the best set of all.
std::vector<const Gpu*> best_linked(std::vector<const Gpu*> candidates, std::size_t count) {
    count = std::min(count, candidates.size());
    if (count < 2 || count == candidates.size() || candidates.front()->links.empty()) {
        candidates.resize(count);
        return candidates;
    }

    std::vector<const Gpu*> best;
    int best_score = -1;
    for (const Gpu* seed : candidates) {
        std::vector<const Gpu*> chosen{seed};
        std::vector<const Gpu*> rest = candidates;
        std::erase(rest, seed);
        int score = 0;
        while (chosen.size() < count) {
            const auto next = std::ranges::max_element(
                rest, {}, [&](const Gpu* gpu) { return link_to_all(*gpu, chosen); });
            score += link_to_all(**next, chosen);
            chosen.push_back(*next);
            rest.erase(next);
        }
        if (score <= best_score) continue;
        best_score = score;
        best = std::move(chosen);
    }
    return best;
}

std::vector<int> nearest_threads(std::vector<const Cpu*> free,
                                 const NodeAllocation& node_allocation, const Hardware& hardware) {
    std::ranges::stable_sort(free, {}, [&](const Cpu* cpu) {
        const auto near = [&](const Gpu& gpu) { return is_near(*cpu, gpu); };
        return std::pair(std::ranges::none_of(node_allocation.gpus, near),
                         std::ranges::any_of(hardware.gpus, near));
    });
    free.resize(std::min(free.size(), static_cast<std::size_t>(node_allocation.cpus)));

    std::vector<int> threads;
    for (const Cpu* cpu : free)
        threads.insert(threads.end(), cpu->threads.begin(), cpu->threads.end());
    std::ranges::sort(threads);
    return threads;
}

}  // namespace berth::scheduler
