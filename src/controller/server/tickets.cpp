// The way to a job's nodes. Only its owner and those nodes are ever told it.
#include "base/format.h"
#include "controller/server/agent_links.h"
#include "protocol/wire/tcp.h"

namespace berth::controller {
namespace {

constexpr int kHighestPort = 65535;

bool is_every_interface(const std::string& host) { return is_among(host, {"", "0.0.0.0", "::"}); }

}  // namespace

// This host may have several addresses. It is known by the one that the others have come to.
std::string AgentLinks::own_host_for(const Strings& nodes) const {
    for (const auto& node : nodes) {
        const auto agent = agents_.find(node);
        if (agent != agents_.end() && !visitors_.at(agent->second).own_host.empty())
            return visitors_.at(agent->second).own_host;
    }
    return kLoopback;
}

Ticket AgentLinks::ticket_for(const JobView& view, const std::string& host) const {
    const State& state = controller_.state();
    Ticket ticket{view, state.site().name};
    if (!authority_) return ticket;
    const Submission& submission = *view.submission;
    ticket.secret = authority_->secret_for(
        formatted("ticket {} {} {} {}", view.job.id, view.job.attempt.number, submission.owner.uid,
                  submission.submitted.time_since_epoch().count()));
    Strings users = nodes_of(view.job.attempt.allocation);
    users.insert(users.begin(), host);
    for (const NodeAllocation& node_allocation : view.job.attempt.allocation) {
        const Node* node = state.find_node(node_allocation.node);
        Address& address = ticket.addresses.emplace_back(
            node == nullptr ? Address{node_allocation.node}
                            : node->address.value_or(Address{node_allocation.node}));
        if (is_every_interface(address.host)) address.host = own_host_for(users);
    }
    return ticket;
}

Order AgentLinks::completed(const std::string& node, Order order) const {
    auto* launch = std::get_if<Launch>(&order);
    if (launch != nullptr && launch->part == 0)
        launch->payload = controller_.state().ledger().payload(launch->view.job.submission);
    if (!listen_) return order;
    if (launch != nullptr) {
        Ticket ticket = ticket_for(launch->view, node);
        launch->addresses = std::move(ticket.addresses);
        launch->secret = std::move(ticket.secret);
    }
    auto* configure = std::get_if<Configure>(&order);
    if (configure != nullptr && configure->declared.role == Role::compute)
        configure->listen = Address{listen_->host, (listen_->port % kHighestPort) + 1};
    return order;
}

}  // namespace berth::controller
