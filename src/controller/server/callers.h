// Turns a uid into a Caller. The user database may be a slow server, so answers are kept a while.
#pragma once

#include <map>

#include "controller/core/access.h"
#include "os/clock.h"

namespace berth::controller {

class Callers {
public:
    // `user` is as `host` knows them, and must be the same user here. An empty `host` is the
    // controller's own, where only the ids matter.
    Caller identify(const User& user, const std::string& host);

private:
    struct Known {
        std::string name;
        gid_t primary_group = 0;
        std::vector<gid_t> groups;
        People identities;
    };

    const Known& look_up(const User& user);

    std::map<uid_t, Known> known_;
    Deadline fresh_until_{Millis{0}};
};

}  // namespace berth::controller
