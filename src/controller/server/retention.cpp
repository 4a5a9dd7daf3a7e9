// Removes old jobs and events, by the site's `history` and `event_history`, a batch at a time.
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

void ControllerServer::sweep_events() {
    const Seconds kept_for = state().site().event_history;
    bool may_have_more = false;
    commits_.run_and_log([&] { may_have_more = host_.store().forget_events(now() - kept_for); });
    const Millis pause = std::min<Millis>(kept_for / 2, Seconds{60});
    loop_.after(may_have_more ? kBetweenBatches : pause, [this] { sweep_events(); });
}

}  // namespace berth::controller
