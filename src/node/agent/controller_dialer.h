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
    LinkPtr open(LinkHandlers handlers) override;
    void note_failure() override { ++failures_; }
    void renew(const Credentials& credentials) override;

    // The address from which the controller was last called; empty on its own host.
    const std::string& own_host() const { return own_host_; }

private:
    void load_credentials();

    Home home_;
    Loop& loop_;
    Membership membership_;
    std::optional<tls::Context> context_;
    std::string own_host_;
    unsigned failures_ = 0;
};

}  // namespace berth::node
