// An agent's connection to the controller, which it keeps up for as long as it runs.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/setup/membership.h"
#include "protocol/loop/loop.h"
#include "protocol/messages/orders.h"

namespace berth::node {

class Uplink {
public:
    struct Handlers {
        std::function<void(const Order& order)> on_order;
        // After the first Configure of each connection. Until then, send() does nothing.
        std::function<void()> on_connected;
        std::function<void()> on_lost;
    };

    Uplink(Home home, std::string node, Loop& loop, Handlers handlers);

    void send(const NodeMessage& message);
    // Sends a heartbeat, or gives up on a controller that has fallen silent.
    void tick();
    // A new connection to the controller. Fails if it cannot even be begun.
    LinkPtr open(LinkHandlers handlers);
    // The address from which the controller was last called; empty on its own host.
    const std::string& own_host() const { return own_host_; }

private:
    void connect();
    void on_message(std::string_view message);
    void lose(const Error& reason);
    void load_credentials();

    Home home_;
    std::string node_;
    Loop& loop_;
    Handlers handlers_;
    Membership membership_;
    std::optional<tls::Context> context_;

    LinkPtr link_;
    std::string own_host_;
    bool connected_ = false;
    unsigned failures_ = 0;
    Millis heard_{0};
    Seconds contact_timeout_{0};
    std::string last_complaint_;
};

}  // namespace berth::node
