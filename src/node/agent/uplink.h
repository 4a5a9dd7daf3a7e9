// An agent's connection to the controller, which it keeps up for as long as it runs.
//
// Where there are standbys, it connects to whichever controller leads, and takes no order from one
// whose epoch is lower than the highest that it has seen.
#pragma once

#include <functional>
#include <string>

#include "node/agent/leader_finder.h"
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

    // Whether a controller that does not answer may soon be replaced by another.
    bool may_fail_over() const { return has_standbys() && !is_refused(); }
    // Another connection to the same controller, for a command. Fails if it cannot be begun.
    LinkPtr open_for_command(LinkHandlers handlers);

private:
    bool has_standbys() const { return route_.known().addresses.size() > 1; }
    bool is_refused() const { return pause_after_refusal_ > Millis{0}; }
    void find_and_connect();
    void on_leader_found(const Endpoint& leader);
    void connect();
    void on_message(std::string_view message);
    void on_heartbeat(const Heartbeat& heartbeat);
    void disconnect();
    void on_configured(const Configure& configure);
    void lose(const Error& reason);

    std::string node_;
    ControllerRoute& route_;
    TaskLoop& loop_;
    Handlers handlers_;

    LeaderFinder finder_;
    Endpoint endpoint_;
    LinkPtr link_;
    std::int64_t epoch_ = 0;  // of the controller at the other end
    Millis pause_after_refusal_{0};
    bool connected_ = false;
    Millis heard_{0};
    Seconds contact_timeout_{0};
    std::string last_complaint_;
};

}  // namespace berth::node
