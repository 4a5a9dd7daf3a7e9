#include "node/agent/tunnel_listener.h"

#include <sys/stat.h>

#include "base/format.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process.h"
#include "protocol/wire/tcp.h"

namespace berth::node {
namespace {

// The most connections from one host that have yet to show a ticket. Each has ten seconds for that.
constexpr int kMostUnproven = 256;

}  // namespace

void TunnelListener::configure(const Configure& configure,
                               const std::optional<std::string>& own_host) {
    networks_ = configure.networks;
    bar(configure.barred_addresses);
    if (!configure.listen) return;
    Address wanted = *configure.listen;
    if (own_host) wanted.host = *own_host;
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

// Tunnel servers outlive the agent, so they learn of this from a file.
void TunnelListener::bar(const Strings& addresses) {
    barred_ = addresses;
    const std::string text = join(addresses, "\n");
    if (try_read_file(home_.barred_file()).value_or("") == text) return;
    try {
        write_file(home_.barred_file(), text);
        // Each tunnel server has become a job's owner.
        chmod(home_.barred_file().c_str(), 0644);
    } catch (const Failure& failure) {
        log_warning(failure.what());
    }
}

void TunnelListener::accept(Fd socket) {
    const std::string host = peer_address(socket).host;
    if (!is_within(networks_, host) || is_among(host, barred_)) return;
    if (unproven_[host] >= kMostUnproven) return;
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
