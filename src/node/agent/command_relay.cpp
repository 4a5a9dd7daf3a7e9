#include "node/agent/command_relay.h"

#include <sys/resource.h>

#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/requests.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

constexpr Millis kHandshakeTimeout{2500};

// Each command takes two descriptors, and a third of them all is left for the node's jobs.
std::size_t most_commands() { return static_cast<std::size_t>(soft_limit(RLIMIT_NOFILE)) / 3; }

}  // namespace

CommandRelay::CommandRelay(const Home& home, Uplink& uplink, Loop& loop)
    : uplink_(uplink),
      loop_(loop),
      name_helpers_(loop),
      names_(name_helpers_, loop),
      limit_(most_commands(),
             {.is_busy = [this](const LinkPtr& link) { return commands_.at(link).awaits_reply; },
              .on_closed = [this](const LinkPtr& link) { close(link); }}) {
    loop_.accept(listen_for_commands(home), [this](Fd socket) { accept(std::move(socket)); });
}

void CommandRelay::accept(Fd socket) {
    const Peer peer = peer_of(socket);
    const LinkPtr link =
        loop_.open(std::move(socket),
                   {.on_message = std::bind_front(&CommandRelay::on_request, this),
                    .on_close = [this](const LinkPtr& closed, const Error&) { close(closed); }},
                   nullptr);
    commands_[link] = {.user = {.uid = peer.uid, .gid = peer.gid}};
    limit_.note_activity(link, peer.uid);
}

void CommandRelay::on_request(const LinkPtr& link, std::string_view message) {
    Command& command = commands_.at(link);
    command.awaits_reply = true;
    limit_.note_activity(link, command.user.uid);
    if (command.upstream) {
        command.upstream->send(message);
        return;
    }

    command.unsent.emplace_back(message);
    if (command.unsent.size() > 1) return;
    const NameCache::Questions questions{NameQuestion::of_uid(command.user.uid)};
    // Root can run the cluster whatever the name service does.
    if (command.user.uid == 0 || names_.is_ready(questions)) {
        connect(link);
        return;
    }

    link->pause_reading(true);
    names_.await(questions, [link, this](const std::optional<Error>& error) {
        if (error) {
            link->send(encode(Reply(*error)));
            close(link);
        } else if (commands_.contains(link)) {
            link->pause_reading(false);
            connect(link);
        }
    });
}

std::string CommandRelay::name_of_user(uid_t uid) const {
    if (uid == 0) return "root";
    const NameAnswer* account = names_.find(NameQuestion::of_uid(uid));
    return account->exists ? account->name : std::to_string(uid);
}

void CommandRelay::connect(const LinkPtr& link) {
    if (link->has_peer_gone()) {
        close(link);
        return;
    }
    Command& command = commands_.at(link);
    command.user.name = name_of_user(command.user.uid);

    // Weak, or each end of the pair would keep the other alive.
    const std::weak_ptr<Link> weak = link;
    const auto on_message = [weak, this](const LinkPtr& upstream, std::string_view reply) {
        if (const LinkPtr asker = weak.lock()) on_reply(asker, upstream, reply);
    };
    const auto on_close = [weak, this](const LinkPtr&, const Error& reason) {
        if (const LinkPtr asker = weak.lock()) give_up(asker, reason);
    };
    try {
        command.upstream =
            uplink_.open_for_command({.on_message = on_message, .on_close = on_close});
    } catch (const Failure& failure) {
        give_up(link, failure.error());
        return;
    }

    command.upstream->send(encode(NodeMessage(ConnectUser{command.user})));
    for (const std::string& message : std::exchange(command.unsent, {}))
        command.upstream->send(message);
    loop_.after(kHandshakeTimeout, [on_close, waiting = std::weak_ptr(command.upstream)] {
        const LinkPtr upstream = waiting.lock();
        if (upstream && !upstream->session()->established())
            on_close(upstream, {.message = "it is silent"});
    });
}

// A command that reads slowly holds the controller's listing back, so that none of it piles up
// here.
void CommandRelay::on_reply(const LinkPtr& link, const LinkPtr& upstream, std::string_view reply) {
    commands_.at(link).awaits_reply = is_delay(reply);
    link->send(reply);
    upstream->pause_reading(true);
    link->when_sent([upstream] { upstream->pause_reading(false); });
}

void CommandRelay::give_up(const LinkPtr& link, const Error& reason) {
    const auto command = commands_.find(link);
    if (command == commands_.end()) return;

    // Before the handshake nothing has left, so the command may be told that its request had no
    // effect.
    const LinkPtr& upstream = command->second.upstream;
    if (!upstream || !upstream->session()->established()) {
        link->send(encode(Reply(
            Error{.code = Code::try_again,
                  .message = "this host cannot reach the controller: " + reason.message,
                  .fix = "try again later, or ask the administrator to run 'berth doctor' here",
                  .cause = uplink_.may_fail_over() ? Code::no_leader : Code::internal})));
    }
    close(link);
}

void CommandRelay::close(const LinkPtr& link) {
    const auto command = commands_.extract(link);
    if (!command) return;
    if (command.mapped().upstream) command.mapped().upstream->close();
    link->close_when_sent();
    limit_.forget(link);
}

void CommandRelay::drop_all() {
    std::vector<LinkPtr> connected;
    for (const auto& [link, command] : commands_) {
        if (command.upstream) connected.push_back(link);
    }
    for (const LinkPtr& link : connected) give_up(link, {.message = "it is silent"});
}

}  // namespace berth::node
