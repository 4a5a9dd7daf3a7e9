// On every host that has joined a cluster, the agent listens on the commands' socket. Each command
// gets a connection of its own to the controller. That connection opens by naming the user, as the
// kernel reported them.
#pragma once

#include <map>

#include "config/layout/layout.h"
#include "name_service/name_cache.h"
#include "name_service/name_helpers.h"
#include "node/agent/uplink.h"
#include "protocol/loop/connection_limit.h"
#include "protocol/loop/loop.h"

namespace berth::node {

class CommandRelay {
public:
    CommandRelay(const Home& home, Uplink& uplink, Loop& loop);

    // The commands connect again by themselves.
    void drop_all();

private:
    struct Command {
        User user;
        LinkPtr upstream;
        Strings unsent;  // while the user's name is being looked up
        bool awaits_reply = false;
    };

    void accept(Fd socket);
    void on_request(const LinkPtr& link, std::string_view message);
    void on_reply(const LinkPtr& link, const LinkPtr& upstream, std::string_view reply);
    std::string name_of_user(uid_t uid) const;
    void connect(const LinkPtr& link);
    void give_up(const LinkPtr& link, const Error& reason);
    void close(const LinkPtr& link);

    Uplink& uplink_;
    Loop& loop_;
    NameHelpers name_helpers_;
    NameCache names_;
    ConnectionLimit limit_;
    std::map<LinkPtr, Command> commands_;
};

}  // namespace berth::node
