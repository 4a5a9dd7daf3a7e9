// Delivers the notifications in the store, and tries again after a failure.
//
// A notification is committed together with the change that it reports, and is removed only once it
// has been delivered or given up. So a restart loses none, though a receiver may get one twice.
// Each user has one delivery running at a time, so a receiver that hangs delays only its own user.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>

#include "controller/server/commit_loop.h"
#include "controller/server/controller_host.h"

namespace berth::controller {

class Notifier {
public:
    Notifier(ControllerHost& host, TaskLoop& loop, CommitLoop& commits)
        : host_(host), loop_(loop), commits_(commits) {}

    // Call it at the start, and straight after each commit that has added notifications.
    void take_new();

private:
    void add_due(std::int64_t id, uid_t owner);
    void start_due();
    void start(std::int64_t id, uid_t owner);
    void finish(std::int64_t id, uid_t owner, const std::optional<Error>& failure);
    // Returns the pause before the next try, if there is to be one.
    std::optional<Seconds> record_result(std::int64_t id, const std::optional<Error>& failure);

    ControllerHost& host_;
    TaskLoop& loop_;
    CommitLoop& commits_;
    std::int64_t last_id_ = 0;
    std::map<uid_t, std::set<std::int64_t>> due_;  // only for the users who have any
    std::deque<uid_t> turns_;  // the users who have a notification due, and none running
    std::set<uid_t> running_;
};

}  // namespace berth::controller
