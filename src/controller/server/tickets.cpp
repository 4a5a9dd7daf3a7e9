// The way to a job's nodes. Only the job's owner and those nodes are ever told it.
#include "controller/core/adoption.h"
#include "controller/server/agent_links.h"
#include "protocol/codec/codec.h"
#include "protocol/codec/launch_codec.h"
#include "protocol/wire/tcp.h"

namespace berth::controller {

// This host may have several addresses. It goes by the one at which these nodes have found it.
std::string AgentLinks::own_host_for(const Strings& nodes) const {
    for (const auto& node : nodes) {
        const auto agent = agents_.find(node);
        if (agent == agents_.end()) continue;
        const Peer& peer = peers_.at(agent->second);
        if (!is_on_this_host(peer)) return peer.origin.own_host;
    }
    return kLoopback;
}

Ticket AgentLinks::ticket_for(const JobView& view, const std::string& host) const {
    const State& state = commits_.state();
    Ticket ticket{.view = view, .cluster = state.site().name};
    const ClusterAuthority* authority = host_.authority();
    if (authority == nullptr) return ticket;

    ticket.secret = authority->ticket_secret(view);
    Strings callers = nodes_of(view.job.attempt.allocation);
    callers.insert(callers.begin(), host);
    for (const NodeAllocation& held : view.job.attempt.allocation) {
        const Node* node = state.find_node(held.node);
        Address address = node != nullptr && node->address ? *node->address : Address{held.node};
        if (is_every_interface(address.host)) address.host = own_host_for(callers);
        ticket.addresses.push_back(std::move(address));
    }
    return ticket;
}

Launch AgentLinks::completed(const std::string& node, Launch launch) const {
    launch.record.job = launch_record_of(commits_.state(), launch.view);
    if (launch.part == 0) {
        launch.payload = host_.store().payload(launch.view.job.submission);
        launch.payload.notify.clear();
    }

    const ClusterAuthority* authority = host_.authority();
    if (authority == nullptr) return launch;
    Ticket ticket = ticket_for(launch.view, node);
    launch.addresses = std::move(ticket.addresses);
    launch.secret = std::move(ticket.secret);
    launch.record.signature = authority->signature_for(launch.record);
    return launch;
}

// The job's record, its signature and its nodes' addresses are made and encoded once.
std::string AgentLinks::encode_launch(CommonLaunch& common, const std::string& node,
                                      std::size_t part, const Target& target) const {
    // The nodes on this host have no address for it, and so share the empty one.
    const auto agent = agents_.find(node);
    const bool is_remote = agent != agents_.end() && !is_on_this_host(peers_.at(agent->second));
    std::string& encoding =
        common.encodings[is_remote ? peers_.at(agent->second).origin.own_host : ""];
    if (encoding.empty()) encoding = encode(completed(node, common.launch));
    return encode_launch_order(encoding, part, target);
}

Order AgentLinks::completed(Order order) const {
    const ClusterAuthority* authority = host_.authority();
    if (authority == nullptr) return order;

    // Agents listen on the port after the controller's.
    constexpr int kHighestPort = 65535;
    auto* configure = std::get_if<Configure>(&order);
    if (configure != nullptr && configure->declared.role == Role::compute)
        configure->listen = {authority->listen().host,
                             (authority->listen().port % kHighestPort) + 1};
    return order;
}

}  // namespace berth::controller
