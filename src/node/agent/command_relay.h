// On a host other than the controller's, the agent listens on the commands' socket. Each command
// gets a connection of its own to the controller. That connection opens by naming the user, as the
// kernel reported them.
#pragma once

#include <map>

#include "name_service/name_cache.h"
#include "name_service/name_helpers.h"
#include "node/agent/controller_dialer.h"
#include "protocol/loop/connection_limit.h"

namespace berth::node {

class CommandRelay {
public:
    CommandRelay(const Home& home, ControllerRoute& route, Loop& loop);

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
    void connect(const LinkPtr& link);
    void give_up(const LinkPtr& link, const Error& reason);
    void close(const LinkPtr& link);

    ControllerRoute& route_;
    Loop& loop_;
    NameHelpers name_helpers_;
    NameCache names_;
    ConnectionLimit limit_;
    std::map<LinkPtr, Command> commands_;
};

}  // namespace berth::node
