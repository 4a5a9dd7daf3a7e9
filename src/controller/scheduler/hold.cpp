#include "controller/scheduler/hold.h"

#include <algorithm>

namespace berth::scheduler {

std::vector<const Hold*> evictable_among(const std::vector<Hold>& holds, const Window& window) {
    std::vector<const Hold*> evictable;
    for (const Hold& hold : holds) {
        if (hold.owner > 0 && (hold.tier & window.evicts & ~kLeavingTier) != 0)
            evictable.push_back(&hold);
    }
    std::ranges::sort(evictable, {},
                      [](const Hold* hold) { return std::pair(hold->started, hold->owner); });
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
