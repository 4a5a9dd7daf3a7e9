// Removes jobs that finished longer ago than the site's `history`, a batch at a time.
#include <algorithm>

#include "controller/server/server.h"

namespace berth::controller {
namespace {

constexpr Millis kBetweenBatches{20};
constexpr Seconds kBetweenSweeps{3600};

}  // namespace

void ControllerServer::sweep_history(JobId after) {
    const std::optional<Seconds> history = state().site().history;
    const Millis since_sweep = loop_.clock().since_boot() - last_sweep_;
    JobId reached = 0;
    if (history && (after > 0 || since_sweep >= std::min(*history / 2, kBetweenSweeps))) {
        const Instant before = now() - *history;
        commits_.run_and_log([&] {
            // A restart judges a dependency afresh, so the jobs that it names must stay.
            reached = host_.store().forget_finished(before, after, state().jobs_depended_on());
        });
        last_sweep_ = loop_.clock().since_boot();
    }
    loop_.after(reached > 0 ? kBetweenBatches : Seconds{1},
                [reached, this] { sweep_history(reached); });
}

}  // namespace berth::controller
