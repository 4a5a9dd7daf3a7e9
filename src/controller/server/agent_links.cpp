#include "controller/server/agent_links.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "os/files.h"
#include "os/log.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"

namespace berth::controller {
namespace {

constexpr Millis kLinksTick{1000};
constexpr Millis kOpeningTimeout{5000};
// Of connections that have not said who they are. Past this, the oldest makes way.
constexpr std::ptrdiff_t kMostStrangers = 512;
constexpr std::size_t kLongestNodeName = 64;

}  // namespace

AgentLinks::AgentLinks(const Home& home, const Setup& setup, ServerCallbacks& controller,
                       Loop& loop)
    : controller_(controller), loop_(loop), listen_(setup.membership.listen), invitations_(home) {
    loop_.accept(listen_at(home.agent_socket()),
                 [this](Fd socket) { accept(std::move(socket), false); });
    if (listen_) {
        context_ =
            tls::Context::for_controller(authority_.emplace(read_file(authority_key_file(home))));
        loop_.accept(listen_on(*listen_), [this](Fd socket) { accept(std::move(socket), true); });
    }
    loop_.after(kLinksTick, [this] { tick(); });
}

void AgentLinks::accept(Fd socket, bool remote) {
    const std::string address = remote ? peer_address(socket).host : "";
    const std::string own_host = remote ? own_address(socket).host : "";
    if (!closed_until_.passed()) return;
    if (remote ? !is_within(controller_.state().site().networks, address)
               : peer_of(socket).uid != geteuid())
        return;
    if (remote) tune_connection(socket);

    const auto is_stranger = [](const auto& entry) {
        return entry.second.node.empty() && !entry.second.user;
    };
    if (std::ranges::count_if(visitors_, is_stranger) >= kMostStrangers) {
        const auto age = [&](const auto& entry) {
            return std::pair(!is_stranger(entry), entry.second.heard);
        };
        drop(LinkPtr(std::ranges::min_element(visitors_, {}, age)->first));
    }
    const LinkPtr link = loop_.open(
        std::move(socket),
        {.on_message = [this](const LinkPtr& from,
                              std::string_view message) { on_message(from, message); },
         .on_close =
             [this](const LinkPtr& from, const Error& reason) {
                 // Anyone can connect, so only the faults of agents are worth a line.
                 if (reason.code != Code::unreachable && !visitors_.at(from).node.empty()) {
                     log_warning("dropped an agent: " + printable(reason.message));
                 }
                 drop(from);
             }},
        remote && context_ ? context_->start() : nullptr);
    visitors_[link] = {.address = address, .own_host = own_host};
}

void AgentLinks::on_message(const LinkPtr& link, std::string_view message) {
    Visitor& visitor = visitors_.at(link);
    if (visitor.user && visitor.identity) {
        try {
            require_welcome(visitor);
        } catch (const Failure& failure) {
            return controller_.refuse_request(link, failure.error());
        }
        return controller_.on_request(link, *visitor.user, visitor.identity->name, message);
    }
    const auto decoded = decode<NodeMessage>(message);
    if (visitor.node.empty()) return on_opening(link, visitor, decoded);
    visitor.heard = time_since_boot();
    require_welcome(visitor);
    on_agent_message(link, visitor, decoded);
}

void AgentLinks::on_opening(const LinkPtr& link, Visitor& visitor, const NodeMessage& message) {
    if (link->session() != nullptr) visitor.identity = link->session()->peer();
    const Overloaded open{
        [&](const ConnectAgent& request) { on_connect_agent(link, visitor, request); },
        [&](const JoinRequest& request) { on_join_request(link, visitor, request); },
        [&](const ConnectUser& request) {
            if (!visitor.identity)
                fail(Code::denied, "only a host that has joined may speak for users");
            visitor.user = request.user;
        },
        [](const auto&) { fail(Code::denied, "a host spoke before it said who it is"); },
    };
    try {
        std::visit(open, message);
    } catch (const Failure& failure) {
        log_warning(formatted("refused {}: {}",
                              visitor.address.empty() ? "an agent" : visitor.address,
                              printable(failure.what())));
        link->send(encode(Order(failure.error())));
        link->close_when_sent();
        visitors_.erase(link);
    }
}

// Checked for every message, so that a removal takes hold at once.
void AgentLinks::require_welcome(const Visitor& visitor) const {
    const State& state = controller_.state();
    const Node* node = state.find_node(visitor.identity ? visitor.identity->name : visitor.node);
    if (visitor.address.empty()) {
        if (node != nullptr && node->key.empty()) return;
        fail(Code::unknown_host,
             "the site has no node " + in_quotes(visitor.node) + " on this host");
    }
    const std::string rejoin = "get a token with 'berth invite', and run 'berth join' on that host";
    if (!visitor.identity || !is_within(state.site().networks, visitor.address)) {
        fail(Code::denied, "this host has no certificate, or is outside the site's networks",
             rejoin);
    }
    const tls::Identity& identity = *visitor.identity;
    if (node == nullptr || node->key != tls::digest(identity.public_key)) {
        fail(Code::denied, identity.name + " has been removed from the cluster", rejoin);
    }
    if (now() > identity.expires) {
        fail(Code::denied, formatted("the certificate of {} has expired", identity.name), rejoin);
    }
}

void AgentLinks::on_connect_agent(const LinkPtr& link, Visitor& visitor,
                                  const ConnectAgent& request) {
    visitor.node = visitor.identity ? visitor.identity->name : request.node;
    require_welcome(visitor);
    if (agents_.contains(visitor.node)) drop(LinkPtr(agents_.at(visitor.node)));
    agents_[visitor.node] = link;
    // Orders made for the old connection would repeat or contradict those made for this one.
    State& state = controller_.state();
    std::erase_if(state.effects().orders,
                  [&](const auto& order) { return order.first == visitor.node; });
    on_agent_message(link, visitor, Heartbeat{request.sent});
    link->send(encode(completed(visitor.node, configuration_for(state, visitor.node))));
}

void AgentLinks::on_join_request(const LinkPtr& link, const Visitor& visitor,
                                 const JoinRequest& request) {
    const auto& [secret, name, public_key] = request;
    const Role role = invitations_.check(secret);
    if (name.size() > kLongestNodeName || expand_hosts(name) != Strings{name}) {
        fail(Code::bad_value, in_quotes(name) + " cannot name a node",
             "choose another with --name");
    }
    if (name == host_name()) {
        fail(Code::conflict, in_quotes(name) + " is the controller's own name",
             "choose another with --name");
    }
    State& state = controller_.state();
    const Node* known = state.find_node(name);
    if (role != Role::login && is_among(name, state.site().operator_hosts) &&
        (known == nullptr || known->key.empty())) {
        fail(Code::denied, in_quotes(name) + " is one of the operators' hosts",
             "use a token from 'berth invite --login', or name it in operator_hosts after it has "
             "joined");
    }
    const Credentials credentials{certificate_for(name, public_key)};
    enrol(state, name, role, tls::fingerprint_of_key(public_key));
    invitations_.note_use(secret);
    state.audit(formatted("{} joined from {} as a {} node", name, visitor.address, name_of(role)));
    replies_.emplace_back(link, credentials);
    controller_.flush_soon();
}

void AgentLinks::on_agent_message(const LinkPtr& link, const Visitor& visitor,
                                  const NodeMessage& message) {
    State& state = controller_.state();
    const std::string& node = visitor.node;
    if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
        last_heartbeats_[node] = time_since_boot();
        return link->send(encode(Order(*heartbeat)));
    }
    controller_.flush_soon();
    const Overloaded hear{
        [&](Hello hello) {
            hello.node = node;
            if (hello.address && !visitor.address.empty()) hello.address->host = visitor.address;
            node_joined(state, hello, now());
            log_info(formatted("node {} is online", node));
        },
        [&](const Hardware& hardware) { node_changed(state, node, hardware); },
        [&](const Report& report) { node_reported(state, node, report, now()); },
        [](const auto&) { fail(Code::denied, "an agent introduced itself twice"); },
    };
    std::visit(hear, message);
}

std::string AgentLinks::certificate_for(const std::string& node,
                                        const std::string& public_key) const {
    if (!authority_) fail(Code::unsupported, "this cluster is for one machine");
    const Instant issued = now();
    return authority_->issue(
        {node, public_key, issued, issued + controller_.state().site().certificate_lifetime},
        tls::Use::node);
}

std::string AgentLinks::invite(Role role, Seconds lifetime) const {
    if (!authority_ || !listen_) {
        fail(Code::unsupported, "this cluster is for one machine",
             "let others join it with: berth init");
    }
    Address address = *listen_;
    if (is_among(address.host, {"", "0.0.0.0", "::"})) {
        utsname system{};
        uname(&system);
        address.host = system.nodename;
    }
    return formatted("{} {}.{}", shell_quoted(address.text()), authority_->pin(),
                     invitations_.make(role, lifetime));
}

void AgentLinks::send(std::vector<std::pair<std::string, Order>> orders) {
    for (auto& [node, order] : orders) {
        const auto agent = agents_.find(node);
        if (agent == agents_.end()) continue;
        agent->second->send_in_turn(
            [this, name = node, bare = std::move(order)] { return encode(completed(name, bare)); });
    }
    for (const auto& [link, reply] : std::exchange(replies_, {})) link->send(encode(reply));
}

void AgentLinks::reset() {
    for (const auto& [link, reply] : std::exchange(replies_, {})) drop(link);
    for (const auto& [node, link] : std::map(agents_)) drop(link);
    closed_until_ = Deadline(kLinksTick);
}

void AgentLinks::drop(const LinkPtr& link) {
    link->close();
    const auto entry = visitors_.extract(link);
    if (!entry) return;
    const Visitor& visitor = entry.mapped();
    if (visitor.user) controller_.on_command_closed(link);
    if (visitor.node.empty()) return;
    log_warning(formatted("node {} is out of contact", visitor.node));
    agents_.erase(visitor.node);
    node_left(controller_.state(), visitor.node);
    controller_.flush_soon();
}

void AgentLinks::tick() {
    State& state = controller_.state();
    const Millis time = time_since_boot();
    std::vector<LinkPtr> silent;
    for (auto& [link, visitor] : visitors_) {
        const Millis timeout =
            visitor.node.empty() ? kOpeningTimeout : state.site().rules.contact_timeout;
        if (!visitor.user && time - visitor.heard > timeout) silent.push_back(link);
        if (visitor.node.empty() || !visitor.identity) continue;
        tls::Identity& identity = *visitor.identity;
        if (now() < identity.issued + (identity.expires - identity.issued) / 2) continue;
        const Credentials renewed{certificate_for(identity.name, identity.public_key)};
        identity = tls::identity_in(renewed.certificate);
        link->send(encode(Order(renewed)));
    }
    for (const LinkPtr& link : silent) drop(link);
    for (const Node& node : state.nodes()) {
        if (node.online) continue;
        // An earlier controller may have renewed leases until this one started.
        const Millis heard = last_heartbeats_.try_emplace(node.name, started_).first->second;
        node_silent(state, node.name, time - heard, now());
        controller_.flush_soon();
    }
    loop_.after(kLinksTick, [this] { tick(); });
}

}  // namespace berth::controller
