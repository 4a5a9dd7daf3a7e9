// Starts helper processes for a daemon's callers. Each helper becomes the caller, so it reads
// nothing that they could not, and a hung disk holds up nobody else.
// controller/server/user_helpers.h has the helper's own side.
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
    void start(const UserHelperTask& task, const TakeReply& take);

private:
    void reap();

    const Home& home_;
    Loop& loop_;
    std::map<pid_t, uid_t> running_;
};

}  // namespace berth
