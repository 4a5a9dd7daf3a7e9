// The controller's connections with agents, here and on other hosts. It decides which node each
// speaks for, hands their messages on, and notices those that fall silent.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/setup/setup.h"
#include "controller/core/controller.h"
#include "controller/server/invitations.h"
#include "os/clock.h"
#include "protocol/loop/loop.h"
#include "protocol/messages/steps.h"

namespace berth::controller {

// What the gate needs of the server.
class ServerCallbacks : public Interface {
public:
    virtual State& state() = 0;
    // Commits, and then calls AgentLinks::send().
    virtual void flush_soon() = 0;
    virtual void on_request(const LinkPtr& link, const User& user, const std::string& host,
                            std::string_view message) = 0;
    virtual void refuse_request(const LinkPtr& link, const Error& error) = 0;
    virtual void on_command_closed(const LinkPtr& link) = 0;
};

class AgentLinks {
public:
    AgentLinks(const Home& home, const Setup& setup, ServerCallbacks& controller, Loop& loop);

    // Only once the ledger's writes are durable.
    void send(std::vector<std::pair<std::string, Order>> orders);
    // After a failed commit: drops every agent, and keeps them out for a moment.
    void reset();
    // "ADDRESS TOKEN".
    std::string invite(Role role, Seconds lifetime) const;
    // For use on `host`, which is empty for this one.
    Ticket ticket_for(const JobView& view, const std::string& host) const;

private:
    struct Visitor {
        std::string address;   // empty on this host
        std::string own_host;  // the address at which it found us
        std::optional<tls::Identity> identity;
        std::string node;          // once it has knocked
        std::optional<User> user;  // once it has introduced one
        Millis heard = time_since_boot();
    };

    void accept(Fd socket, bool remote);
    void on_message(const LinkPtr& link, std::string_view message);
    void on_opening(const LinkPtr& link, Visitor& visitor, const NodeMessage& message);
    void on_connect_agent(const LinkPtr& link, Visitor& visitor, const ConnectAgent& request);
    void on_join_request(const LinkPtr& link, const Visitor& visitor, const JoinRequest& request);
    void on_agent_message(const LinkPtr& link, const Visitor& visitor, const NodeMessage& message);
    void require_welcome(const Visitor& visitor) const;
    std::string certificate_for(const std::string& node, const std::string& public_key) const;
    // tickets.cpp
    // Adds what the state machine cannot know, and what is too large for it to keep.
    Order completed(const std::string& node, Order order) const;
    std::string own_host_for(const Strings& nodes) const;

    void drop(const LinkPtr& link);
    void tick();

    ServerCallbacks& controller_;
    Loop& loop_;
    std::optional<Address> listen_;
    std::optional<tls::Authority> authority_;
    std::optional<tls::Context> context_;
    Invitations invitations_;

    std::map<LinkPtr, Visitor> visitors_;
    std::map<std::string, LinkPtr> agents_;
    std::map<std::string, Millis> last_heartbeats_;
    std::vector<std::pair<LinkPtr, Order>> replies_;
    Millis started_ = time_since_boot();
    Deadline closed_until_{Millis{0}};
};

}  // namespace berth::controller
