#include "node/agent/tunnel_listener.h"

#include "base/format.h"
#include "os/log.h"
#include "os/process.h"
#include "protocol/wire/tcp.h"

namespace berth::node {
namespace {

// The most connections from one host that have yet to show a ticket. Each has ten seconds for that.
constexpr int kMostUnproven = 256;

}  // namespace

void TunnelListener::configure(const Configure& configure, const std::string& own_host) {
    networks_ = configure.networks;
    if (!configure.listen) return;
    Address wanted = *configure.listen;
    if (!own_host.empty()) wanted.host = own_host;
    if (!ports_.contains(wanted.host)) {
        Fd listener = try_listen_on(wanted);
        if (!listener) {
            log_warning(formatted("cannot listen on {}: {}; taking another port", wanted.text(),
                                  errno_text(errno)));
            listener = listen_on({wanted.host, 0});
        }
        ports_[wanted.host] = own_address(listener).port;
        loop_.accept(std::move(listener), [this](Fd socket) { accept(std::move(socket)); });
    }
    address_ = Address{wanted.host, ports_.at(wanted.host)};
}

void TunnelListener::accept(Fd socket) {
    const std::string host = peer_address(socket).host;
    if (!is_within(networks_, host) || unproven_[host] >= kMostUnproven) return;
    try {
        auto [ours, theirs] = make_socket_pair();
        spawn({daemon_, "--home", home_.root(), "porter", node_},
              {.descriptors = {{0, socket.get()}, {1, theirs.get()}}, .own_session = true});
        ++unproven_[host];
        const auto on_close = [=, this](const LinkPtr&, const Error&) {
            --unproven_[host];
            if (unproven_[host] == 0) unproven_.erase(host);
        };
        loop_.open(std::move(ours), {[](const LinkPtr&, std::string_view) {}, on_close}, nullptr);
    } catch (const Failure& failure) {
        log_warning(failure.what());
    }
}

}  // namespace berth::node
