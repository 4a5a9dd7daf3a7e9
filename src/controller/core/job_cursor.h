// Goes through the jobs that a filter picks, in order of submission and task. It does so a stretch
// at a time, and the State may change in between.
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
    // For a period: all that it had at the start, since one may leave the queue before its turn.
    std::vector<JobId> submissions_;
    JobId reached_ = 0;
    JobId reached_task_ = 0;  // unless all of that submission has been visited
};

}  // namespace berth::controller
