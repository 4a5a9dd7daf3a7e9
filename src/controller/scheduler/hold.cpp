#include "controller/scheduler/hold.h"

#include <algorithm>

namespace berth::scheduler {

double width_of(double gpus, int cpus) {
    constexpr double kCpusLikeOneGpu = 8;
    return std::max(gpus, std::max(cpus, 1) / kCpusLikeOneGpu);
}

double work_lost(const Hold& hold, const Window& window) {
    const Millis ran = std::max(window.now - hold.started, Millis{0}) + Seconds{1};
    return hold.width * in_hours(ran);
}

std::vector<const Hold*> evictable_among(const std::vector<Hold>& holds, const Window& window) {
    std::vector<const Hold*> evictable;
    for (const Hold& hold : holds) {
        if (hold.owner > 0 && (hold.tier & window.evicts & ~kLeavingTier) != 0)
            evictable.push_back(&hold);
    }
    std::ranges::sort(evictable, {}, [&](const Hold* hold) {
        return std::pair(-work_lost(*hold, window), hold->owner);
    });
    return evictable;
}

bool mark_as_leaving(std::vector<Hold>& holds, JobId job, Instant by) {
    const auto found = std::ranges::find(holds, job, &Hold::owner);
    if (found == holds.end()) return false;
    found->until = std::min(found->until, by);
    found->tier = kLeavingTier;
    return true;
}

}  // namespace berth::scheduler
