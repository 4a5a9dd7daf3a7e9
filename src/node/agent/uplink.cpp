#include "node/agent/uplink.h"

#include "os/clock.h"
#include "os/files.h"
#include "os/log.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"

namespace berth::node {
namespace {

constexpr Millis kLocalRetry{50};
constexpr Millis kRemoteRetry{500};
constexpr Millis kRetryAfterRefusal{5000};
constexpr Seconds kConnectTimeout{3};

}  // namespace

Uplink::Uplink(Home home, std::string node, Loop& loop, Handlers handlers)
    : home_(std::move(home)),
      node_(std::move(node)),
      loop_(loop),
      handlers_(std::move(handlers)),
      membership_(Membership::stored_in(home_)) {
    if (membership_.controller) load_credentials();
    loop_.post([this] { connect(); });
}

void Uplink::load_credentials() {
    context_ = tls::Context::for_node(membership_.pin, read_file(node_key_file(home_)),
                                      read_file(node_certificate_file(home_)));
}

LinkPtr Uplink::open(LinkHandlers handlers) {
    if (membership_.controller && context_) {
        Fd socket = start_connecting(*membership_.controller, failures_);
        own_host_ = own_address(socket).host;
        return loop_.open(std::move(socket), std::move(handlers), context_->start());
    }
    Fd socket = connect_to(home_.agent_socket());
    if (!socket) fail(Code::unreachable, "the controller is not running");
    return loop_.open(std::move(socket), std::move(handlers), nullptr);
}

void Uplink::connect() {
    try {
        link_ = open({.on_message = [this](const LinkPtr&,
                                           std::string_view message) { on_message(message); },
                      .on_close = [this](const LinkPtr&, const Error& reason) { lose(reason); }});
    } catch (const Failure& failure) {
        return lose(failure.error());
    }
    heard_ = time_since_boot();
    link_->send(encode(NodeMessage(ConnectAgent{node_, heard_})));
}

void Uplink::on_message(std::string_view message) {
    heard_ = time_since_boot();
    const auto order = decode<Order>(message);
    if (const auto* refusal = std::get_if<Error>(&order)) return lose(*refusal);
    if (const auto* renewed = std::get_if<Credentials>(&order)) {
        replace_file(node_certificate_file(home_), renewed->certificate);
        return load_credentials();
    }
    handlers_.on_order(order);
    const auto* configure = std::get_if<Configure>(&order);
    if (configure == nullptr) return;
    contact_timeout_ = configure->rules.contact_timeout;
    if (std::exchange(connected_, true)) return;
    last_complaint_.clear();
    log_info("in contact with the controller");
    handlers_.on_connected();
}

void Uplink::send(const NodeMessage& message) {
    if (connected_) link_->send(encode(message));
}

void Uplink::tick() {
    if (link_ && time_since_boot() - heard_ > (connected_ ? contact_timeout_ : kConnectTimeout)) {
        lose({.code = Code::unreachable, .message = "the controller is silent"});
    }
    send(Heartbeat{time_since_boot()});
}

void Uplink::lose(const Error& reason) {
    if (const LinkPtr old = std::exchange(link_, nullptr)) old->close();
    if (std::exchange(connected_, false)) {
        handlers_.on_lost();
    } else {
        ++failures_;
    }
    if (std::exchange(last_complaint_, reason.message) != reason.message) {
        log_warning("out of contact: " + printable(reason.message));
    }
    const Millis usual = membership_.controller ? kRemoteRetry : kLocalRetry;
    const bool refused = reason.code == Code::denied || reason.code == Code::unknown_host;
    loop_.after(refused ? kRetryAfterRefusal : usual, [this] { connect(); });
}

}  // namespace berth::node
