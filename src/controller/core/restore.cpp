// After a backup was taken, its pending jobs may have run and later ids may have been given out.
#include "controller/core/controller.h"

namespace berth::controller {

void start_new_epoch(Ledger& ledger, JobId highest_known) {
    constexpr JobId kSkippedIds = 1'000'000;
    constexpr int kSkippedAttempts = 1000;
    ledger.skip_ids(kSkippedIds + std::max<JobId>(highest_known - ledger.last_id(), 0));
    ledger.put(std::vector<Token>{});  // some may have been revoked since

    for (JobView& view : ledger.unfinished()) {
        Job& job = view.job;
        if (job.state == JobState::pending) {
            job.held = true;
            job.operator_hold =
                "it was restored from a backup or a damaged state, and may have run since";
            job.attempt.number += kSkippedAttempts;
        }
        // A node that has no record of a part may have finished it since. With no spool noted, the
        // part is never sent again.
        for (Part& part : job.attempt.parts) {
            part = {.stage = std::max(part.stage, Stage::launched)};
        }
        ledger.put(job);
    }
}

}  // namespace berth::controller
