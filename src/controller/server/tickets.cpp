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

Launch AgentLinks::completed(const std::string& node, Launch launch, LaunchForm form) const {
    Allocation& allocation = launch.view.job.attempt.allocation;
    const ClusterAuthority* authority = host_.authority();
    if (form == LaunchForm::outline) {
        launch.record.keepers = record_keepers_of(allocation);
    } else {
        launch.record.job = launch_record_of(commits_.state(), launch.view);
        if (authority != nullptr) launch.record.signature = authority->signature_for(launch.record);
    }

    if (launch.part == 0) {
        launch.payload = host_.store().payload(launch.view.job.submission);
        launch.payload.notify.clear();
    }
    if (authority != nullptr) {
        Ticket ticket = ticket_for(launch.view, node);
        launch.addresses = std::move(ticket.addresses);
        launch.secret = std::move(ticket.secret);
    }
    if (form != LaunchForm::whole) {
        launch.outline = outline_of(allocation, launch.addresses);
        allocation.clear();
        launch.addresses.clear();
    }
    return launch;
}

AgentLinks::LaunchForm AgentLinks::form_for(const std::string& node, std::size_t part) const {
    const Node* known = commits_.state().find_node(node);
    if (part == 0 || known == nullptr || known->agent_generation < kGenerationWithOutlines)
        return LaunchForm::whole;
    return part < kMostRecordKeepers ? LaunchForm::outline_and_record : LaunchForm::outline;
}

// The job's record, its signature and its nodes' addresses are made and encoded once.
std::string AgentLinks::encode_launch(CommonLaunch& common, const std::string& node,
                                      std::size_t part, const Target& target) const {
    // The nodes on this host have no address for it, and so share the empty one.
    const auto agent = agents_.find(node);
    const bool is_remote = agent != agents_.end() && !is_on_this_host(peers_.at(agent->second));
    const std::string own_host = is_remote ? peers_.at(agent->second).origin.own_host : "";
    const LaunchForm form = form_for(node, part);
    std::string& encoding = common.encodings[{form, own_host}];
    if (encoding.empty()) encoding = encode(completed(node, common.launch, form));

    Launch own{.part = part, .target = target};
    if (form != LaunchForm::whole)
        own.own_allocation = common.launch.view.job.attempt.allocation.at(part);
    return encode_launch_order(encoding, own);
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
