// An agent's connection to the controller, which it keeps up for as long as it runs.
#pragma once

#include <functional>
#include <string>

#include "node/agent/node_host.h"
#include "protocol/loop/task_loop.h"

namespace berth::node {

class Uplink {
public:
    struct Handlers {
        std::function<void(const Order& order)> on_order;
        // After the first Configure of each connection. Until then, send() does nothing.
        std::function<void()> on_connected;
        std::function<void()> on_lost;
    };

    Uplink(std::string node, ControllerRoute& route, TaskLoop& loop, Handlers handlers);

    void send(const NodeMessage& message);
    // Sends a heartbeat, or gives up on a controller that has fallen silent.
    void tick();

private:
    void connect();
    void on_message(std::string_view message);
    void on_configured(const Configure& configure);
    void lose(const Error& reason);

    std::string node_;
    ControllerRoute& route_;
    TaskLoop& loop_;
    Handlers handlers_;

    LinkPtr link_;
    bool connected_ = false;
    Millis heard_{0};
    Seconds contact_timeout_{0};
    std::string last_complaint_;
};

}  // namespace berth::node
