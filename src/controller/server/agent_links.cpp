#include "controller/server/agent_links.h"

#include <algorithm>

#include "base/format.h"
#include "controller/core/adoption.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/host_access.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

constexpr Millis kLinksTick{1000};
constexpr Millis kFirstMessageTimeout{5000};
// The heartbeats that arrive within this time share one confirmation of the lead.
constexpr Millis kEchoDelay{100};
constexpr Millis kLongestSending{3};
constexpr std::size_t kMostAnonymous = 512;
// A rollback drops every agent. So a node whose message caused one stays out for this long, or it
// could repeat the message and keep all the others out too.
constexpr Seconds kBarAfterRollback{30};

}  // namespace

bool AgentLinks::Origin::is_own_host() const {
    // Debian gives a host's own name the address 127.0.1.1, which is called from 127.0.0.1.
    return !address.empty() && (address == own_host || address.starts_with("127."));
}

AgentLinks::AgentLinks(ControllerHost& host, TaskLoop& loop, CommitLoop& commits, Handlers handlers)
    : host_(host),
      loop_(loop),
      clock_(loop.clock()),
      commits_(commits),
      handlers_(std::move(handlers)),
      started_(clock_.since_boot()) {
    loop_.after(kLinksTick, [this] { tick(); });
}

void AgentLinks::accept(const Origin& origin, const OpenLink& open) {
    if (clock_.since_boot() < closed_until_) return;
    // A mistake in the site's networks must not shut out the command that would mend it.
    const bool is_exempt =
        origin.address.empty() || (host_.leadership() != nullptr && origin.is_own_host());
    if (!is_exempt && !is_within(commits_.state().site().networks, origin.address)) return;
    drop_oldest_anonymous();

    const LinkPtr link = open(
        {.on_message = [this](const LinkPtr& from,
                              std::string_view message) { on_message(from, message); },
         .on_close = [this](const LinkPtr& from, const Error& reason) { on_close(from, reason); }});
    peers_[link] = {.origin = origin, .heard = clock_.since_boot()};
}

// Makes room for one more connection that has not said who it is.
void AgentLinks::drop_oldest_anonymous() {
    const auto is_anonymous = [](const auto& entry) { return entry.second.is_anonymous(); };
    const std::size_t most = std::min(kMostAnonymous, host_.most_descriptors() / 8);
    if (std::cmp_less(std::ranges::count_if(peers_, is_anonymous), most)) return;
    const auto oldest = std::ranges::min_element(peers_, {}, [&](const auto& entry) {
        return std::pair(!is_anonymous(entry), entry.second.heard);
    });
    drop(LinkPtr(oldest->first));
}

void AgentLinks::on_close(const LinkPtr& link, const Error& reason) {
    // Anyone can connect, so only the faults of agents are worth a line.
    if (reason.code != Code::unreachable && !peers_.at(link).node.empty())
        log_warning("dropped an agent: " + printable(reason.message));
    drop(link);
}

void AgentLinks::on_message(const LinkPtr& link, std::string_view message) {
    Peer& peer = peers_.at(link);
    if (peer.user && peer.identity) {
        try {
            authorise(peer, peer.identity->name);
        } catch (const Failure& failure) {
            commits_.reply_after_commit(link, encode(Reply(failure.error())));
            return;
        }
        handlers_.on_request(link, *peer.user, peer.identity->name, message);
        return;
    }

    const auto decoded = decode<NodeMessage>(message);
    if (peer.node.empty()) {
        on_first_message(link, peer, decoded);
        return;
    }

    peer.heard = clock_.since_boot();
    authorise(peer, peer.node);
    if (const auto* heartbeat = std::get_if<Heartbeat>(&decoded)) {
        on_heartbeat(link, peer.node, *heartbeat);
    } else if (const auto* answer = std::get_if<LogRead>(&decoded)) {
        on_log_read(peer.node, *answer);
    } else {
        on_agent_event(peer, decoded);
    }
}

// Checked for every message, so that a host's removal takes hold at once.
void AgentLinks::authorise(const Peer& peer, const std::string& node) const {
    if (peer.origin.address.empty()) {
        authorise_local_agent(commits_.state(), node);
        return;
    }
    std::optional<HostCertificate> certificate;
    if (peer.identity) {
        certificate = {.node = peer.identity->name,
                       .key_fingerprint = tls::digest(peer.identity->public_key),
                       .expires = peer.identity->expires};
    }
    authorise_remote_host(commits_.state(), peer.origin.address, certificate, clock_.now());
}

void AgentLinks::on_first_message(const LinkPtr& link, Peer& peer, const NodeMessage& message) {
    if (link->session() != nullptr) peer.identity = link->session()->peer();
    const std::string from = peer.origin.address.empty() ? "an agent" : peer.origin.address;
    const Overloaded open{
        [&](const ConnectAgent& request) { on_connect_agent(link, peer, request); },
        [&](const JoinRequest& request) { on_join_request(link, peer, request); },
        [&](const ConnectUser& request) {
            if (!peer.identity)
                fail(Code::denied, "only a host that has joined may speak for users");
            peer.user = request.user;
        },
        [&](const FindLeader&) { on_find_leader(link); },
        [](const auto&) { fail(Code::denied, "a host spoke before it said who it is"); },
    };

    const auto error = commits_.run([&] { std::visit(open, message); });
    if (!error) return;
    log_warning(formatted("refused {}: {}", from, printable(error->message)));
    link->send(encode(Order(*error)));
    link->close_when_sent();
    peers_.erase(link);
}

void AgentLinks::on_connect_agent(const LinkPtr& link, Peer& peer, const ConnectAgent& request) {
    if (auto credentials = credentials_if_renamed(peer)) {
        link->send(encode(Order(std::move(*credentials))));
        return;
    }

    const std::string node = peer.identity ? peer.identity->name : request.node;
    authorise(peer, node);
    if (const auto barred = barred_until_.find(node);
        barred != barred_until_.end() && clock_.since_boot() < barred->second)
        fail(Code::denied,
             formatted("a message from {} met an error in the controller; see its log", node));

    if (agents_.contains(node)) drop(LinkPtr(agents_.at(node)));
    peer.node = node;
    agents_[node] = link;
    // Orders made for the old connection would repeat or contradict those that the Hello leads to.
    State& state = commits_.state();
    state.drop_orders_for(node);
    // The controller's own address must never come to be barred.
    if (!is_on_this_host(peer) && peer.origin.address != peer.origin.own_host)
        note_address(state, node, peer.origin.address);

    note_heartbeat(node);
    host_.confirm_lead();
    echo(link, request.sent);
    link->send(encode(completed(configuration_for(state, node))));
}

// The address of such a connection is of no use to other hosts.
bool AgentLinks::is_on_this_host(const Peer& peer) const {
    return peer.origin.address.empty() || peer.node == host_.name();
}

// The address at which other hosts reach the jobs of a node that says it listens on `reported`.
std::string AgentLinks::host_for_steps(const Peer& peer, const std::string& reported) const {
    const bool was_chosen =
        is_controller_host(commits_.state(), peer.node) && !is_every_interface(reported);
    return was_chosen || is_on_this_host(peer) ? reported : peer.origin.address;
}

// A host proves who it is by its key, so one whose certificate has an old name gets a new one.
std::optional<Credentials> AgentLinks::credentials_if_renamed(const Peer& peer) const {
    if (!peer.identity || host_.authority() == nullptr || clock_.now() > peer.identity->expires)
        return std::nullopt;
    const State& state = commits_.state();
    const std::string key = tls::digest(peer.identity->public_key);
    const Node* named = state.find_node(peer.identity->name);
    const auto with_key = std::ranges::find(state.nodes(), key, &Node::key);
    if ((named != nullptr && named->key == key) || with_key == state.nodes().end())
        return std::nullopt;
    return Credentials{host_.authority()->certify(with_key->name, peer.identity->public_key,
                                                  clock_.now(), state.site().certificate_lifetime)};
}

void AgentLinks::on_join_request(const LinkPtr& link, const Peer& peer,
                                 const JoinRequest& request) {
    const ClusterAuthority* authority = host_.authority();
    if (authority == nullptr) fail(Code::unsupported, "this cluster is for one machine");
    State& state = commits_.state();
    const auto [role, replaced] = authority->invitations().check(request.secret);
    authorise_joining(state, request.node, role, host_.name());
    if (!replaced.empty() && request.node != replaced) {
        fail(Code::denied, formatted("the token is only for the node {}", in_quotes(replaced)),
             "add --name " + replaced);
    }

    const Credentials credentials{authority->certify(request.node, request.public_key, clock_.now(),
                                                     state.site().certificate_lifetime)};
    const std::string key = tls::fingerprint_of_key(request.public_key);
    if (replaced.empty()) {
        enrol(state, request.node, role, key);
    } else {
        enrol_replacement(state, replaced, key);
    }
    authority->invitations().note_use(request.secret);
    state.audit(formatted("{} joined from {} as a {} node", request.node, peer.origin.address,
                          name_of(role)));
    joining_.emplace_back(link, credentials);
}

void AgentLinks::on_find_leader(const LinkPtr& link) {
    host_.confirm_lead();
    link->send(encode(Order(LeaderFound{commits_.state().epoch()})));
}

// The echo renews the leases of the node's jobs. So the time is noted first, and a controller that
// may have been deposed makes sure that it was not.
void AgentLinks::on_heartbeat(const LinkPtr& link, const std::string& node,
                              const Heartbeat& heartbeat) {
    note_heartbeat(node);
    if (host_.leadership() == nullptr) {
        echo(link, heartbeat.sent);
        return;
    }
    if (unechoed_.empty()) loop_.after(kEchoDelay, [this] { echo_heartbeats(); });
    unechoed_.emplace_back(link, heartbeat.sent);
}

void AgentLinks::note_heartbeat(const std::string& node) {
    last_heartbeats_[node] = clock_.since_boot();
    if (node != host_.name()) heard_other_host_ = clock_.since_boot();
}

void AgentLinks::echo_heartbeats() {
    host_.confirm_lead();
    for (const auto& [link, sent] : std::exchange(unechoed_, {})) echo(link, sent);
}

void AgentLinks::echo(const LinkPtr& link, Millis sent) {
    link->send(encode(Order(Heartbeat{.sent = sent, .epoch = commits_.state().epoch()})));
}

// An agent on this host runs as the controller's own user, and so could write the ledger anyway.
bool AgentLinks::is_genuine(const Peer& peer, const LaunchRecord& record) const {
    if (peer.origin.address.empty()) return true;
    return host_.authority() != nullptr && host_.authority()->has_signed(record);
}

void AgentLinks::on_agent_event(const Peer& peer, const NodeMessage& message) {
    // A copy, since a rollback drops the peer.
    const std::string node = peer.node;
    const Overloaded apply{
        [&](Hello hello) {
            hello.node = node;
            if (hello.address) hello.address->host = host_for_steps(peer, hello.address->host);
            node_joined(commits_.state(), hello, clock_.now());
            log_info(formatted("node {} is online", node));
        },
        [&](const Hardware& hardware) {
            node_changed(commits_.state(), node, hardware, clock_.now());
        },
        [&](const Report& report) { node_reported(commits_.state(), node, report, clock_.now()); },
        [&](const RecordFound& answer) {
            node_found_record(commits_.state(), node, answer, is_genuine(peer, answer.record),
                              clock_.now());
        },
        [&](const RebootFailure& failure) {
            reboot_failed(commits_.state(), node, failure.problem);
        },
        [](const auto&) { fail(Code::denied, "an agent introduced itself twice"); },
    };

    const int rollbacks_before = commits_.rollbacks();
    const auto error = commits_.run([&] { std::visit(apply, message); });
    if (!error) return;
    if (commits_.rollbacks() == rollbacks_before) fail(*error);
    if (error->code == Code::internal)
        barred_until_[node] = clock_.since_boot() + kBarAfterRollback;
}

void AgentLinks::send(Orders orders) {
    const bool is_sending = !outgoing_.empty();
    // The launch of the script has the payload, and so shares nothing with those of the other
    // parts.
    std::map<std::pair<AttemptId, bool>, std::shared_ptr<CommonLaunch>> launches;
    for (auto& [node, order] : orders) {
        const auto agent = agents_.find(node);
        if (agent == agents_.end()) continue;
        auto* launch = std::get_if<Launch>(&order);
        if (launch == nullptr) {
            outgoing_.push_back({agent->second, [this, bare = std::move(order)] {
                                     return encode(completed(bare));
                                 }});
            continue;
        }

        const std::size_t part = launch->part;
        Target target = std::exchange(launch->target, {});
        auto& common = launches[{attempt_of(launch->view.job), part == 0}];
        if (!common) {
            auto view = with_allocation(commits_.state(), launch->view);
            if (!view) continue;
            launch->view = std::move(*view);
            common = std::make_shared<CommonLaunch>(CommonLaunch{.launch = std::move(*launch)});
        }
        outgoing_.push_back(
            {agent->second, [this, common, name = node, part, own = std::move(target)] {
                 return encode_launch(*common, name, part, own);
             }});
    }
    if (!is_sending) send_some();

    for (const auto& [link, credentials] : std::exchange(joining_, {}))
        link->send(encode(Order(credentials)));
}

// Sends orders for a few milliseconds. A job on a thousand nodes has a thousand launches, which
// take several turns.
void AgentLinks::send_some() {
    const SteadyTime until = clock_.steady() + kLongestSending;
    while (!outgoing_.empty() && clock_.steady() < until) {
        Outgoing next = std::move(outgoing_.front());
        outgoing_.pop_front();
        next.link->send_in_turn(std::move(next.encode));
    }
    if (!outgoing_.empty()) loop_.post([this] { send_some(); });
}

void AgentLinks::disconnect(const std::string& node) {
    const auto agent = agents_.extract(node);
    if (!agent) return;
    agent.mapped()->close();
    peers_.erase(agent.mapped());
}

void AgentLinks::reset() {
    for (const auto& [link, credentials] : std::exchange(joining_, {})) drop(link);
    // The new State has every node offline already.
    for (const auto& [node, link] : std::exchange(agents_, {})) {
        log_warning(formatted("node {} is out of contact", node));
        link->close();
        peers_.erase(link);
    }
    closed_until_ = clock_.since_boot() + kLinksTick;
}

void AgentLinks::drop(const LinkPtr& link) {
    link->close();
    const auto entry = peers_.extract(link);
    if (!entry) return;
    const Peer& peer = entry.mapped();
    if (peer.user) handlers_.on_command_closed(link);
    if (peer.node.empty()) return;

    log_warning(formatted("node {} is out of contact", peer.node));
    agents_.erase(peer.node);
    commits_.run_and_log([&] { node_left(commits_.state(), peer.node); });
}

void AgentLinks::tick() {
    drop_silent_peers();
    renew_certificates();
    expire_leases();
    loop_.after(kLinksTick, [this] { tick(); });
}

void AgentLinks::drop_silent_peers() {
    const Millis contact_timeout = commits_.state().site().rules.contact_timeout;
    std::vector<LinkPtr> silent;
    for (const auto& [link, peer] : peers_) {
        // A command may wait for a job for as long as it likes.
        if (peer.user) continue;
        const Millis timeout = peer.node.empty() ? kFirstMessageTimeout : contact_timeout;
        if (clock_.since_boot() - peer.heard > timeout) silent.push_back(link);
    }
    for (const LinkPtr& link : silent) drop(link);
}

// Each when it is half way to expiring.
void AgentLinks::renew_certificates() {
    const ClusterAuthority* authority = host_.authority();
    if (authority == nullptr) return;
    for (auto& [link, peer] : peers_) {
        if (peer.node.empty() || !peer.identity) continue;
        tls::Identity& identity = *peer.identity;
        if (clock_.now() < identity.issued + (identity.expires - identity.issued) / 2) continue;

        const Credentials renewed{authority->certify(identity.name, identity.public_key,
                                                     clock_.now(),
                                                     commits_.state().site().certificate_lifetime)};
        identity = tls::identity_in(renewed.certificate);
        link->send(encode(Order(renewed)));
    }
}

void AgentLinks::expire_leases() {
    commits_.run_and_log([this] {
        State& state = commits_.state();
        for (const Node& node : state.nodes()) {
            if (node.online) continue;
            // An earlier controller may have renewed leases until this one started.
            const Millis heard = last_heartbeats_.try_emplace(node.name, started_).first->second;
            node_silent(state, node.name, clock_.since_boot() - heard, clock_.now());
        }
        end_record_waits(state, clock_.now());
    });
}

}  // namespace berth::controller
