#include "controller/scheduler/packing.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

// How much of `gpus` could not be used by more jobs like those that are running.
std::int64_t stranded_among(std::int64_t gpus, int cpus, Mib memory, const GpuJobTotals& running) {
    auto usable = static_cast<double>(gpus);
    const auto limit = [&](std::int64_t free, std::int64_t used) {
        if (used == 0) return;
        const double gpus_for_each =
            static_cast<double>(running.thousandths) / static_cast<double>(used);
        usable = std::min(usable, static_cast<double>(free) * gpus_for_each);
    };
    limit(cpus, running.cpus);
    limit(memory, running.memory);
    return gpus - static_cast<std::int64_t>(usable);
}

}  // namespace

Waste waste_on(const Lane& lane, const Amount& free, const Need& need, const Window& window,
               const GpuJobTotals& running) {
    Waste waste;
    std::int64_t taken_of_each = 1000;
    if (window.extra != nullptr && window.extra->share) {
        const GpuShare& share = *window.extra->share;
        const std::vector<OpenCard> cards = lane.open_cards(window);
        const auto card = std::ranges::min_element(cards, {}, &OpenCard::free);
        if (card != cards.end()) {
            const Gpu& gpu = *card->gpu;
            waste.left_on_card = (card->free - memory_taken(share, gpu)) * 1000 / gpu.memory;
            taken_of_each = thousandths_of(gpu, share);
        }
    }

    const Amount& asked = need.total;
    const std::int64_t gpus =
        (std::int64_t{1000} * lane.capacity().gpus) - lane.gpu_job_totals().thousandths;
    const std::int64_t before = stranded_among(gpus, free.cpus, free.memory, running);
    const std::int64_t after =
        stranded_among(gpus - (taken_of_each * asked.gpus), free.cpus - asked.cpus,
                       free.memory - asked.memory, running);
    waste.stranded = std::max<std::int64_t>(after - before, 0);
    return waste;
}

}  // namespace berth::scheduler
