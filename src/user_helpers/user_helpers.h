// Starts helper processes for a daemon's callers. Each helper becomes the caller, so it reads
// nothing that they could not, and a hung disk holds up nobody else.
// controller/server/user_helpers.h has the helper's own side.
//
// An open dashboard reads a log every few seconds, and a process for each read would cost the
// host more than all the rest. So a helper that reads logs stays for a minute, and takes its user's
// next reads. It stays no longer, since it has the groups that the user had when it started.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string_view>

#include "config/layout/layout.h"
#include "protocol/loop/loop.h"
#include "protocol/messages/user_helper.h"

namespace berth {

class UserHelpers {
public:
    using TakeReply = std::function<void(std::string_view reply)>;

    UserHelpers(const Home& home, Loop& loop) : home_(home), loop_(loop) {}

    // Calls `take` once, with an encoded Reply that may be an Error.
    void start(UserHelperTask task, const TakeReply& take);

private:
    // From its start until its process has been reaped, which on a hung disk may be never.
    struct Helper {
        User user;
        pid_t pid = 0;
        LinkPtr link;    // null once the helper has been dismissed
        TakeReply take;  // null unless it has a task
        int tasks = 0;   // how many it has been given
        bool stays = false;

        bool is_idle() const { return link && !take; }
    };
    // Unlike a pid, it is never used again.
    using HelperId = std::int64_t;

    HelperId idle_or_new_helper(const UserHelperTask& task);
    HelperId spawn_helper(const UserHelperTask& task);
    void on_reply(HelperId id, std::string_view reply);
    void on_old_age(HelperId id);
    // Fails the helper's task, if it has one.
    void dismiss(HelperId id);
    void reap();

    const Home& home_;
    Loop& loop_;
    std::map<HelperId, Helper> helpers_;
    HelperId last_id_ = 0;
};

}  // namespace berth
