#include "node/agent/uplink.h"

#include <algorithm>
#include "base/format.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

constexpr Millis kLocalRetry{50};
constexpr Millis kRemoteRetry{500};
constexpr Millis kLongestPauseAfterRefusal{5000};
// A leader whose host has died closes no connection, so silence starts the search for the next.
constexpr Millis kSuspiciousSilence{1800};
constexpr Seconds kConnectTimeout{3};

}  // namespace

Uplink::Uplink(std::string node, ControllerRoute& route, TaskLoop& loop, Handlers handlers)
    : node_(std::move(node)),
      route_(route),
      loop_(loop),
      handlers_(std::move(handlers)),
      finder_(route, loop, [this](const Endpoint& leader) { on_leader_found(leader); }),
      endpoint_{.address = route.joined_address()} {
    loop_.post([this] { find_and_connect(); });
}

void Uplink::find_and_connect() {
    if (route_.known().addresses.empty()) {
        connect();
    } else {
        finder_.start(route_.known().epoch);
    }
}

void Uplink::on_leader_found(const Endpoint& leader) {
    disconnect();
    endpoint_ = leader;
    connect();
}

void Uplink::connect() {
    try {
        link_ = route_.open(
            endpoint_, {.on_message = [this](const LinkPtr&,
                                             std::string_view message) { on_message(message); },
                        .on_close = [this](const LinkPtr&, const Error& reason) { lose(reason); }});
    } catch (const Failure& failure) {
        lose(failure.error());
        return;
    }
    heard_ = loop_.clock().since_boot();
    link_->send(encode(NodeMessage(ConnectAgent{.node = node_, .sent = heard_})));
}

void Uplink::on_message(std::string_view message) {
    heard_ = loop_.clock().since_boot();
    const auto order = decode<Order>(message);
    if (const auto* refusal = std::get_if<Error>(&order)) {
        lose(*refusal);
    } else if (const auto* credentials = std::get_if<Credentials>(&order)) {
        route_.renew(*credentials);
    } else {
        if (const auto* heartbeat = std::get_if<Heartbeat>(&order)) on_heartbeat(*heartbeat);
        handlers_.on_order(order);
        if (const auto* configure = std::get_if<Configure>(&order)) on_configured(*configure);
    }
}

// One opens every connection, so a failure here closes the link before any order is obeyed.
void Uplink::on_heartbeat(const Heartbeat& heartbeat) {
    const KnownControllers& known = route_.known();
    if (heartbeat.epoch < known.epoch) {
        fail(Code::unreachable,
             formatted("the controller at {} has the epoch {}, and another has led in epoch {}",
                       endpoint_.address.text(), heartbeat.epoch, known.epoch));
    }
    epoch_ = heartbeat.epoch;
    finder_.stop();
}

void Uplink::on_configured(const Configure& configure) {
    KnownControllers known{.epoch = epoch_, .addresses = configure.controllers};
    // The cluster may have gone back to one controller, and not the one that this host joined by.
    if (known.addresses.empty() && endpoint_.address != route_.joined_address())
        known.addresses = {endpoint_.address};
    if (known.addresses.empty()) known = {};
    if (known != route_.known()) route_.remember(known);

    contact_timeout_ = configure.rules.contact_timeout;
    if (connected_) return;
    connected_ = true;
    last_complaint_.clear();
    pause_after_refusal_ = {};
    log_info(has_standbys() ? formatted("in contact with the controller at {}, in epoch {}",
                                        endpoint_.address.text(), epoch_)
                            : "in contact with the controller");
    handlers_.on_connected();
}

void Uplink::send(const NodeMessage& message) {
    if (connected_) link_->send(encode(message));
}

void Uplink::tick() {
    const Millis time = loop_.clock().since_boot();
    const Seconds timeout = connected_ ? contact_timeout_ : kConnectTimeout;
    if (link_ && time - heard_ > timeout) {
        lose({.code = Code::unreachable, .message = "the controller is silent"});
    } else if (connected_ && time - heard_ > kSuspiciousSilence && has_standbys() &&
               !finder_.is_searching()) {
        // The silent one may only be busy, and is not given more to do.
        finder_.start(epoch_ + 1, endpoint_.address);
    }
    send(Heartbeat{.sent = time});
}

LinkPtr Uplink::open_for_command(LinkHandlers handlers) {
    if (may_fail_over() && !connected_) fail(Code::unreachable, "no controller leads at present");
    return route_.open(endpoint_, std::move(handlers));
}

void Uplink::disconnect() {
    if (link_) link_->close();
    link_.reset();
    if (!connected_) return;
    connected_ = false;
    handlers_.on_lost();
}

void Uplink::lose(const Error& reason) {
    const bool was_connected = connected_;
    // The connection never came through, so the next tries another of the name's addresses.
    if (!was_connected) ++endpoint_.turn;
    finder_.stop();
    disconnect();

    // A retry every moment must not fill the log.
    if (reason.message != last_complaint_)
        log_warning("out of contact: " + printable(reason.message));
    last_complaint_ = reason.message;

    Millis pause = route_.is_remote() ? kRemoteRetry : kLocalRetry;
    if (reason.code == Code::denied || reason.code == Code::unknown_host) {
        pause_after_refusal_ =
            std::clamp(2 * pause_after_refusal_, kRemoteRetry, kLongestPauseAfterRefusal);
        pause = pause_after_refusal_;
    } else if (was_connected && has_standbys()) {
        pause = kLocalRetry;
    }
    loop_.after(pause, [this] { find_and_connect(); });
}

}  // namespace berth::node
