// Reads files for callers who cannot open them themselves. Each helper is a process that has become
// the caller, so it reads nothing that they could not, and a hung disk holds up nobody else.
#pragma once

#include <sys/types.h>

#include <map>

#include "config/layout/layout.h"
#include "protocol/loop/loop.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

class UserHelpers {
public:
    UserHelpers(const Home& home, Loop& loop) : home_(home), loop_(loop) {}

    // Sends `asker` the reply, or an Error.
    void start(const LinkPtr& asker, const UserHelperTask& task);

private:
    void reap();

    const Home& home_;
    Loop& loop_;
    std::map<pid_t, uid_t> running_;
};

// The process itself, which has its UserHelperTask on standard input.
void run_user_helper(const Home& home);

}  // namespace berth::controller
