// The controller's connections with other hosts and with the agents on its own.
//
// A connection's first message says what it is for:
//
//   ConnectAgent   it is a node's own. Its messages become events, and the node's orders go down it
//   ConnectUser    a joined host speaks for one of its users, and what follows are their requests
//   JoinRequest    a new host shows an invitation, and is sent a certificate
//   FindLeader     an agent asks whether this controller leads
//
// A node has one connection at a time. Whatever was lost with an old one is made good by the Hello
// with which the agent opens the next.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "controller/server/commit_loop.h"
#include "protocol/messages/ticket.h"

namespace berth::controller {

class AgentLinks {
public:
    // Both are empty for a connection from this host.
    struct Origin {
        std::string address;
        std::string own_host;  // the address at which the other host found this one

        // Whether it has come over TCP from the controller's own host.
        bool is_own_host() const;
    };

    // For the commands that other hosts relay.
    struct Handlers {
        std::function<void(const LinkPtr& link, const User& user, const std::string& host,
                           std::string_view message)>
            on_request;
        std::function<void(const LinkPtr& link)> on_command_closed;
    };

    AgentLinks(ControllerHost& host, TaskLoop& loop, CommitLoop& commits, Handlers handlers);

    void accept(const Origin& origin, const OpenLink& open);
    // A relayed command's link, or any other, has been closed from this side.
    void forget(const LinkPtr& link) { peers_.erase(link); }
    // Closes the connection of the node's agent, which then connects again.
    void disconnect(const std::string& node);
    // Only once the writes that led to the orders are durable.
    void send(Orders orders);
    // After a rollback: drops every agent, and keeps them out for a moment.
    void reset();
    // For use on `host`, which is empty for this one.
    Ticket ticket_for(const JobView& view, const std::string& host) const;
    // When an agent of another host was last heard, by the time since boot. Empty if none has been.
    std::optional<Millis> heard_other_host() const { return heard_other_host_; }
    // Sends `asker` the node's reply, or an Error.
    void read_log(const std::string& node, const LinkPtr& asker, ReadLog order);

private:
    struct Peer {
        Origin origin;
        std::optional<tls::Identity> identity;
        std::string node;          // once it has sent ConnectAgent
        std::optional<User> user;  // once it has sent ConnectUser
        Millis heard{0};

        bool is_anonymous() const { return node.empty() && !user; }
    };

    enum class LaunchForm : std::uint8_t {
        whole,  // for a job's first node, and for an older agent
        outline_and_record,
        outline,
    };

    struct LogReading {
        std::string node;
        LinkPtr asker;
        uid_t user = 0;
    };

    // What the launches of one attempt have in common.
    struct CommonLaunch {
        Launch launch;
        // By form, and by the receiver's address for this host. Each is encoded when first needed.
        std::map<std::pair<LaunchForm, std::string>, std::string> encodings;
    };

    struct Outgoing {
        LinkPtr link;
        std::function<std::string()> encode;
    };

    void send_some();
    void drop_oldest_anonymous();
    void on_message(const LinkPtr& link, std::string_view message);
    void on_close(const LinkPtr& link, const Error& reason);
    void on_first_message(const LinkPtr& link, Peer& peer, const NodeMessage& message);
    void on_connect_agent(const LinkPtr& link, Peer& peer, const ConnectAgent& request);
    std::optional<Credentials> credentials_if_renamed(const Peer& peer) const;
    void on_join_request(const LinkPtr& link, const Peer& peer, const JoinRequest& request);
    void on_heartbeat(const LinkPtr& link, const std::string& node, const Heartbeat& heartbeat);
    void note_heartbeat(const std::string& node);
    void echo(const LinkPtr& link, Millis sent);
    void echo_heartbeats();
    bool is_on_this_host(const Peer& peer) const;
    std::string host_for_steps(const Peer& peer, const std::string& reported) const;
    void on_find_leader(const LinkPtr& link);
    bool is_genuine(const Peer& peer, const LaunchRecord& record) const;
    void on_agent_event(const Peer& peer, const NodeMessage& message);
    void authorise(const Peer& peer, const std::string& node) const;
    void drop(const LinkPtr& link);

    void tick();
    void drop_silent_peers();
    void renew_certificates();
    void expire_leases();

    // node_logs.cpp
    void on_log_read(const std::string& node, const LogRead& answer);

    // tickets.cpp
    // These add what the state machine cannot know, and what is too large for it to keep.
    Order completed(Order order) const;
    Launch completed(const std::string& node, Launch launch, LaunchForm form) const;
    LaunchForm form_for(const std::string& node, std::size_t part) const;
    std::string encode_launch(CommonLaunch& common, const std::string& node, std::size_t part,
                              const Target& target) const;
    std::string own_host_for(const Strings& nodes) const;

    ControllerHost& host_;
    TaskLoop& loop_;
    const Clock& clock_;
    CommitLoop& commits_;
    Handlers handlers_;

    std::map<LinkPtr, Peer> peers_;
    std::map<std::string, LinkPtr> agents_;                 // by node
    std::vector<std::pair<LinkPtr, Credentials>> joining_;  // to be sent after the next commit
    std::deque<Outgoing> outgoing_;  // orders that are committed, and wait for a later turn
    std::map<std::int64_t, LogReading> log_readings_;  // by serial
    std::int64_t last_log_reading_ = 0;
    std::vector<std::pair<LinkPtr, Millis>> unechoed_;  // heartbeats, until the lead is confirmed
    // These are all by the clock's time since boot.
    std::map<std::string, Millis> last_heartbeats_;
    std::map<std::string, Millis> barred_until_;
    Millis started_;
    std::optional<Millis> heard_other_host_;
    Millis closed_until_{0};
};

}  // namespace berth::controller
