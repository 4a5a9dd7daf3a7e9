#include "node/agent/controller_dialer.h"

#include "base/format.h"
#include "os/files.h"
#include "os/log.h"
#include "protocol/tls/keys.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"

namespace berth::node {

ControllerDialer::ControllerDialer(Home home, Loop& loop)
    : home_(std::move(home)), loop_(loop), membership_(Membership::stored_in(home_)) {
    if (!membership_.controller) return;
    load_credentials();
    known_ = KnownControllers::stored_in(home_);
}

void ControllerDialer::remember(const KnownControllers& controllers) {
    known_ = controllers;
    try {
        known_.store_in(home_);
    } catch (const Failure& failure) {
        // A full disk must not keep the node from its controller.
        log_warning(failure.what());
    }
}

std::optional<std::string> ControllerDialer::host_for_steps() const {
    if (!is_remote()) return std::nullopt;
    return membership_.listen ? membership_.listen->host : own_host_;
}

void ControllerDialer::renew(const Credentials& credentials) {
    // The name is stored first. After a crash in between, the certificate is simply sent again.
    const std::string name = tls::identity_in(credentials.certificate).name;
    const bool is_renamed = name != membership_.node;
    if (is_renamed) {
        log_info(formatted("this node is now named {}", name));
        membership_.node = name;
        membership_.store_in(home_);
    }
    replace_file(node_certificate_file(home_), credentials.certificate);
    load_credentials();
    // The agent's spool and pid file go by its name, so it must start again.
    if (is_renamed) loop_.stop();
}

void ControllerDialer::load_credentials() {
    context_ = tls::Context::for_node(membership_.pin, read_file(node_key_file(home_)),
                                      read_file(node_certificate_file(home_)));
}

LinkPtr ControllerDialer::open(const Endpoint& endpoint, LinkHandlers handlers) {
    if (membership_.controller && context_) {
        Fd socket = start_connecting(endpoint.address, endpoint.turn);
        own_host_ = own_address(socket).host;
        return loop_.open(std::move(socket), std::move(handlers), context_->start());
    }
    Fd socket = connect_to(home_.agent_socket());
    if (!socket) fail(Code::unreachable, "the controller is not running");
    return loop_.open(std::move(socket), std::move(handlers), nullptr);
}

}  // namespace berth::node
