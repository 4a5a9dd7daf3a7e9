// On a host other than the controller's, the agent listens on the commands' socket. Each command
// gets a connection of its own to the controller. That connection opens by naming the user, as the
// kernel reported them.
#pragma once

#include <map>

#include "node/agent/controller_dialer.h"

namespace berth::node {

class CommandRelay {
public:
    CommandRelay(const Home& home, ControllerRoute& route, Loop& loop);

    // The commands connect again by themselves.
    void drop_all();

private:
    void accept(Fd socket);
    void forward(const LinkPtr& command, const User& user, std::string_view message);
    void give_up(const LinkPtr& command, const Error& reason);

    ControllerRoute& route_;
    Loop& loop_;
    std::map<LinkPtr, LinkPtr> upstreams_;  // by command
};

}  // namespace berth::node
