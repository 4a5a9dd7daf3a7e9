#include "node/agent/command_relay.h"

#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/requests.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

constexpr Millis kHandshakeTimeout{2500};

}  // namespace

CommandRelay::CommandRelay(const Home& home, ControllerRoute& route, Loop& loop)
    : route_(route), loop_(loop) {
    loop_.accept(listen_for_commands(home), [this](Fd socket) { accept(std::move(socket)); });
}

void CommandRelay::accept(Fd socket) {
    const Peer peer = peer_of(socket);
    const User user{peer.uid, peer.gid, look_up_user(peer.uid).name};
    loop_.open(
        std::move(socket),
        {.on_message = [=, this](const LinkPtr& command,
                                 std::string_view message) { forward(command, user, message); },
         .on_close = [this](const LinkPtr& command,
                            const Error& reason) { give_up(command, reason); }},
        nullptr);
}

void CommandRelay::forward(const LinkPtr& command, const User& user, std::string_view message) {
    if (!upstreams_.contains(command)) {
        // Weak, or each end of the pair would keep the other alive.
        const std::weak_ptr<Link> weak = command;
        const auto on_reply = [weak](const LinkPtr&, std::string_view reply) {
            if (const LinkPtr link = weak.lock()) link->send(reply);
        };
        const auto on_close = [weak, this](const LinkPtr&, const Error& reason) {
            if (const LinkPtr link = weak.lock()) give_up(link, reason);
        };

        LinkPtr upstream;
        try {
            upstream = route_.open({on_reply, on_close});
        } catch (const Failure& failure) {
            give_up(command, failure.error());
            return;
        }

        upstream->send(encode(NodeMessage(ConnectUser{user})));
        upstreams_[command] = upstream;
        loop_.after(kHandshakeTimeout, [on_close, waiting = std::weak_ptr(upstream)] {
            const LinkPtr link = waiting.lock();
            if (link && !link->session()->established())
                on_close(link, {.message = "it is silent"});
        });
    }
    upstreams_.at(command)->send(message);
}

void CommandRelay::give_up(const LinkPtr& command, const Error& reason) {
    const auto entry = upstreams_.extract(command);
    // Before the handshake nothing has left, so the command may be told that its request had no
    // effect.
    if (!entry || !entry.mapped()->session()->established()) {
        command->send(encode(Reply(
            Error{.code = Code::try_again,
                  .message = "this host cannot reach the controller: " + reason.message,
                  .fix = "try again later, or ask the administrator to run 'berth doctor' here"})));
    }
    if (entry) entry.mapped()->close();
    command->close_when_sent();
}

void CommandRelay::drop_all() {
    while (!upstreams_.empty())
        give_up(LinkPtr(upstreams_.begin()->first), {.message = "it is silent"});
}

}  // namespace berth::node
