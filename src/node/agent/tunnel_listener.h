// Where other hosts come to reach this node's jobs. Each connection is handed to a tunnel server,
// which is a process of its own.
#pragma once

#include <map>
#include <optional>

#include "config/layout/layout.h"
#include "protocol/loop/loop.h"
#include "protocol/messages/orders.h"

namespace berth::node {

class TunnelListener {
public:
    TunnelListener(Home home, std::string node, Loop& loop)
        : home_(std::move(home)), node_(std::move(node)), loop_(loop) {}

    // `own_host` is the address by which this host reaches the controller, if that is elsewhere.
    void configure(const Configure& configure, const std::optional<std::string>& own_host);
    const std::optional<Address>& address() const { return address_; }

private:
    void bar(const Strings& addresses);
    void accept(Fd socket);

    Home home_;
    std::string node_;
    Loop& loop_;
    std::string daemon_ = Installation().daemon();
    std::vector<Network> networks_;
    Strings barred_;
    std::optional<Address> address_;
    std::map<std::string, int> ports_;     // by the host that is listened on
    std::map<std::string, int> unproven_;  // by the host that they come from
};

}  // namespace berth::node
