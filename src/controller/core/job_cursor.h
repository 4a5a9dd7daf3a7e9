// Goes through the jobs that a filter picks, in order of submission and task. The cursor moves a
// stretch at a time, and the State may change in between.
#pragma once

#include <functional>

#include "controller/core/state.h"

namespace berth::controller {

class JobCursor {
public:
    using Visit = std::function<void(JobView)>;
    using VisitBrief = std::function<void(BriefJob)>;

    static constexpr int kStretch = 512;  // submissions

    JobCursor(State& state, JobFilter filter);

    // Returns whether there may be more. `visit_brief` may be empty.
    bool go_on(State& state, const Visit& visit, const VisitBrief& visit_brief = {});
    std::size_t weight() const { return submissions_.size() * sizeof(JobId); }

private:
    bool step(const State& state);
    void visit_queued(const State& state, const Entry& entry, const Visit& visit,
                      const VisitBrief& visit_brief) const;
    int visit_stored(State& state, const Visit& visit);

    JobFilter filter_;
    // When finished jobs are asked for: the submissions to visit. They are listed at the start,
    // since a submission may leave the queue before its turn.
    std::vector<JobId> submissions_;
    JobId reached_ = 0;
    JobId reached_task_ = 0;  // the last job visited within `reached_`; 0 once all have been
};

}  // namespace berth::controller
