// Carries out an ActRequest a stretch at a time, since it may mean a hundred thousand jobs.
#pragma once

#include <deque>
#include <vector>

#include "controller/core/access.h"

namespace berth::controller {

class ActCursor {
public:
    ActCursor(State& state, Caller caller, ActRequest request);

    // Returns whether there is more to do. The State may change in between.
    bool go_on(State& state, Instant now);
    ActReply take_reply() { return std::move(reply_); }

private:
    Caller caller_;
    ActRequest request_;
    ActReply reply_;
    std::deque<std::vector<std::size_t>> groups_;  // of results with the same id, by position
};

}  // namespace berth::controller
