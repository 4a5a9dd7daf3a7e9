// Explains one task, a stretch at a time: first its place in the queue, then the changes that would
// start it. The task is read afresh in each stretch, since it may start or end meanwhile.
#pragma once

#include <optional>

#include "controller/core/forecast.h"

namespace berth::controller {

// An array is explained by a task that failed, or else by a task that waits.
void keep_more_telling(std::optional<JobView>& chosen, JobView task);

class ExplainCursor {
public:
    // With `known`, the task's place and start are taken from that, and no forecast is made.
    ExplainCursor(Caller caller, JobRef task, std::optional<QueuePlace> known)
        : caller_(std::move(caller)), task_(std::move(task)), known_(std::move(known)) {}

    // Empty while there is more to do.
    std::optional<Explanation> go_on(State& state, Instant now);

private:
    bool go_on_with_place(State& state, JobView& task, Instant now);
    bool may_offer_remedies(const State& state, const JobView& task) const;

    Caller caller_;
    JobRef task_;
    std::optional<QueuePlace> known_;
    bool has_dispatched_ = false;
    std::optional<PlaceFinder> places_;
    std::optional<RemedyFinder> remedies_;
};

// The same in one piece.
Explanation explain(State& state, const Caller& caller, const JobView& task, Instant now,
                    const std::optional<QueuePlace>& known = {});

}  // namespace berth::controller
