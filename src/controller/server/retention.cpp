// Removes jobs that finished longer ago than the site's `history`, a batch at a time.
#include <set>

#include "controller/server/server.h"
#include "os/clock.h"

namespace berth::controller {

void ControllerServer::sweep_history(JobId after) {
    constexpr Millis kBetweenBatches{20};
    constexpr Seconds kBetweenSweeps{3600};
    const std::optional<Seconds> history = state_->site().history;
    JobId reached = 0;
    if (history &&
        (after > 0 || time_since_boot() - last_sweep_ >= std::min(*history / 2, kBetweenSweeps))) {
        // A restart judges a dependency afresh, so the jobs that it names must stay.
        std::set<JobId> needed;
        for (const auto& [id, entry] : state_->entries()) {
            for (const Progress& towards : entry.progress) needed.insert(towards.condition->job.id);
        }
        try {
            reached = store_.forget_finished(now() - *history, after, needed);
        } catch (const Failure& failure) {
            recover(failure.error());
        }
        last_sweep_ = time_since_boot();
        flush_soon();
    }
    loop_.after(reached > 0 ? kBetweenBatches : Seconds{1},
                [reached, this] { sweep_history(reached); });
}

}  // namespace berth::controller
