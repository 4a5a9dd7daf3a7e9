// After a backup was taken, its pending jobs may have run and later ids may have been given out.
// adoption.h says what becomes of the jobs that the nodes still have.
#include <algorithm>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

void note_restoration(Ledger& ledger, const RestoreFacts& facts) {
    Commitments commitments = ledger.commitments();
    commitments.restorations.push_back({.at = facts.now, .last_id = ledger.last_id()});
    // Agents refuse an epoch below one that they have seen, and leaders may have changed since the
    // backup. They have not done so once a second.
    const Seconds since_1970 = std::chrono::floor<Seconds>(facts.now.time_since_epoch());
    commitments.epoch = std::max<std::int64_t>(commitments.epoch + 1, since_1970.count());
    ledger.put(commitments);

    ledger.add(Event{.kind = Event::Kind::operation,
                     .at = facts.now,
                     .text = "restore the state of " + format_utc_time(facts.backed_up)});
}

Job restored(Job job, Instant backed_up) {
    job.is_restored = true;
    if (job.state == JobState::pending) {
        job.held = true;
        job.operator_hold =
            "it was restored from a backup or a damaged state, and may have run since";
    }
    // A node that has no record of a part may have finished it since. With no spool noted, the part
    // is never sent again.
    for (Part& part : job.attempt.parts)
        part = {.stage = std::max(part.stage, Stage::launched), .heard = backed_up};
    return job;
}

}  // namespace

void prepare_restored_state(Ledger& ledger, const RestoreFacts& facts) {
    constexpr JobId kSkippedIds = 1'000'000;
    note_restoration(ledger, facts);
    ledger.skip_ids(kSkippedIds + std::max<JobId>(facts.highest_known_id - ledger.last_id(), 0));
    ledger.put(std::vector<Token>{});  // some may have been revoked since
    for (JobView& view : ledger.unfinished())
        ledger.put(restored(std::move(view.job), facts.backed_up));
}

}  // namespace berth::controller
