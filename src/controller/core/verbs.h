// What each verb of an ActRequest does to a job, once the action has been allowed.
#pragma once

#include <optional>
#include <vector>

#include "controller/core/access.h"

namespace berth::controller {

class VerbApplier {
public:
    VerbApplier(State& state, const Caller& caller, const ActRequest& request, Instant now)
        : state_(state), caller_(caller), request_(request), now_(now) {}

    // The job is unfinished. `own` says whether it is the caller's.
    void apply(Job job, bool own);
    // Requeues each of `parts` of a finished job's tasks. Returns what stays finished, if any does.
    std::optional<Job> run_again(const JobView& finished, const std::vector<IndexSet>& parts);

private:
    void hold(Job& job, bool own) const;
    void record(const Job& job, Event::Kind kind);
    void cancel(Job job);

    State& state_;
    const Caller& caller_;
    const ActRequest& request_;
    Instant now_;
};

}  // namespace berth::controller
