#include "node/agent/uplink.h"

#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

constexpr Millis kLocalRetry{50};
constexpr Millis kRemoteRetry{500};
constexpr Millis kRetryAfterRefusal{5000};
constexpr Seconds kConnectTimeout{3};

}  // namespace

Uplink::Uplink(std::string node, ControllerRoute& route, TaskLoop& loop, Handlers handlers)
    : node_(std::move(node)), route_(route), loop_(loop), handlers_(std::move(handlers)) {
    loop_.post([this] { connect(); });
}

void Uplink::connect() {
    try {
        link_ = route_.open(
            {.on_message = [this](const LinkPtr&,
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
        handlers_.on_order(order);
        if (const auto* configure = std::get_if<Configure>(&order)) on_configured(*configure);
    }
}

void Uplink::on_configured(const Configure& configure) {
    contact_timeout_ = configure.rules.contact_timeout;
    if (connected_) return;
    connected_ = true;
    last_complaint_.clear();
    log_info("in contact with the controller");
    handlers_.on_connected();
}

void Uplink::send(const NodeMessage& message) {
    if (connected_) link_->send(encode(message));
}

void Uplink::tick() {
    const Millis time = loop_.clock().since_boot();
    const Seconds timeout = connected_ ? contact_timeout_ : kConnectTimeout;
    if (link_ && time - heard_ > timeout)
        lose({.code = Code::unreachable, .message = "the controller is silent"});
    send(Heartbeat{time});
}

void Uplink::lose(const Error& reason) {
    if (link_) link_->close();
    link_.reset();
    if (connected_) {
        connected_ = false;
        handlers_.on_lost();
    } else {
        route_.note_failure();
    }

    // A retry every moment must not fill the log.
    if (reason.message != last_complaint_)
        log_warning("out of contact: " + printable(reason.message));
    last_complaint_ = reason.message;

    const Millis usual = route_.is_remote() ? kRemoteRetry : kLocalRetry;
    const bool refused = reason.code == Code::denied || reason.code == Code::unknown_host;
    loop_.after(refused ? kRetryAfterRefusal : usual, [this] { connect(); });
}

}  // namespace berth::node
