// Goes back through the finished jobs for one page of those that a query picks.
#pragma once

#include <optional>

#include "controller/core/access.h"
#include "controller/core/job_cursor.h"
#include "controller/core/state.h"

namespace berth::controller {

class FinishedSearch {
public:
    FinishedSearch(State& state, Caller caller, FinishedRequest request);

    // Does a stretch of a millisecond or two. The result has the jobs that it found, and the totals
    // so far.
    FinishedPage go_on(State& state);

private:
    // Returns whether there may be more.
    bool read_stretch(State& state, std::vector<JobView>& views);

    Caller caller_;
    FinishedRequest request_;
    QueryMatcher matcher_;
    Strings hints_;
    std::optional<JobCursor>
        named_;  // if the query is for one job or array, whose tasks come in order
    Ending unread_before_{.at = Instant::max()};
    std::int64_t total_ = 0;
    std::int64_t tasks_ = 0;
};

}  // namespace berth::controller
