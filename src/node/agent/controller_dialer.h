// Opens connections to the controller: a Unix socket on its own host, and TLS from any other.
#pragma once

#include <optional>
#include <string>

#include "config/setup/membership.h"
#include "node/agent/node_host.h"
#include "protocol/loop/loop.h"

namespace berth::node {

class ControllerDialer final : public ControllerRoute {
public:
    ControllerDialer(Home home, Loop& loop);

    bool is_remote() const override { return membership_.controller.has_value(); }
    Address joined_address() const override { return membership_.controller.value_or(Address{}); }
    const KnownControllers& known() const override { return known_; }
    void remember(const KnownControllers& controllers) override;
    LinkPtr open(const Endpoint& endpoint, LinkHandlers handlers) override;
    void renew(const Credentials& credentials) override;

    // Where this node should listen for steps: at the address from which it calls the controller,
    // or where its own controller listens. Empty on the host of a cluster's only controller.
    std::optional<std::string> host_for_steps() const;

private:
    void load_credentials();

    Home home_;
    Loop& loop_;
    Membership membership_;
    std::optional<tls::Context> context_;
    KnownControllers known_;
    std::string own_host_;
};

}  // namespace berth::node
