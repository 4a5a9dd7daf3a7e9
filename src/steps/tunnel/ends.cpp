// A step socket is a Unix socket, so a client on another host reaches it through a tunnel:
//
//   srun --socket pair--> berthd dial ==TLS==> berthd porter --> step socket
//                         (tunnel client)      (tunnel server)
//
// srun starts one tunnel client, and hands it one end of a socket pair for each connection. The
// node's agent accepts the TCP connection, and starts a tunnel server for it.
//
// The two ends prove themselves with the secret in the job's ticket, used as a TLS pre-shared key.
// The key's name is the attempt, "JOB.NUMBER", by which the server finds the same secret in the
// node's spool. Only after the handshake does the server become the job's owner and connect to the
// step socket.
#include "steps/tunnel/ends.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <list>

#include "base/format.h"
#include "node/cgroups/hierarchy.h"
#include "node/supervisor/spool.h"
#include "os/account.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/steps.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"
#include "steps/tunnel/tunnel.h"

namespace berth::steps {
namespace {

// Follows the attempt in the key's name if a person is waiting, so that both ends use the short
// link timeout.
constexpr char kInteractiveMark = '!';
// How long the tunnels stay open after the command has gone, to deliver its last messages.
constexpr Seconds kLastMessagesTimeout{5};

void refuse_dial(const Fd& client, const Address& address, Error reason) {
    reason.message = formatted("cannot reach the job at {}: {}", address.text(), reason.message);
    if (reason.code == Code::unreachable)
        reason.fix =
            "check that the node's agent is up, and that a firewall lets this port through";
    write_all(client.get(), framed(encode(Answer(reason))));
}

class TunnelClient {
public:
    void run() {
        for (Poller poller; advance(); poller.wait()) {
            for (auto& [address, tunnel] : tunnels_) tunnel.watch(poller);
            poller.wake_by(leave_at_);
            poller.when_readable(command_.get(), [this] { hear_command(); });
        }
    }

private:
    bool advance() {
        tunnels_.remove_if([](const auto& entry) {
            const auto& [address, tunnel] = entry;
            if (const auto& failure = tunnel.failure())
                refuse_dial(tunnel.local(), address, *failure);
            return tunnel.done();
        });
        return !leave_at_ || !(tunnels_.empty() || leave_at_->passed());
    }

    void hear_command() {
        auto fd_message = receive_fd_message(command_);
        if (!fd_message) {
            command_ = {};
            leave_at_ = Deadline(kLastMessagesTimeout);
            return;
        }

        const auto dial = decode<Dial>(fd_message->message);
        try {
            Fd network = start_connecting(dial.address, 0);
            tune_connection(network, link_timeout(dial.is_interactive));
            const std::string name =
                dial.is_interactive ? dial.step_socket + kInteractiveMark : dial.step_socket;
            tunnels_.emplace_back(dial.address, Tunnel(std::move(network),
                                                       context_.start_with_key(name, dial.secret)));
            tunnels_.back().second.connect(std::move(fd_message->content));
        } catch (const Failure& failure) {
            refuse_dial(fd_message->content, dial.address, failure.error());
        }
    }

    Fd command_{STDIN_FILENO};
    tls::Context context_ = tls::Context::for_shared_keys();
    std::list<std::pair<Address, Tunnel>> tunnels_;
    std::optional<Deadline> leave_at_;
};

AttemptId attempt_named(std::string_view name) {
    const auto [job, number, dotted] = cut(cut(name, kInteractiveMark).before, '.');
    return {to_number(job).value_or(0), static_cast<int>(to_number(number).value_or(0))};
}

void carry_until_barred(Tunnel& tunnel, const std::string& peer, const Home& home) {
    constexpr Seconds kBetweenChecks{2};
    Deadline next_check(kBetweenChecks);
    for (Poller poller; tunnel.local() && !tunnel.done(); poller.wait()) {
        if (next_check.passed()) {
            if (is_among(peer, items(try_read_file(home.barred_file()).value_or(""), "\n"))) return;
            next_check = Deadline(kBetweenChecks);
        }
        tunnel.watch(poller);
        poller.wake_by(next_check);
    }
}

}  // namespace

void run_tunnel_client() {
    block_all_signals();
    close_descriptors_from(3);
    prctl(PR_SET_NAME, "berth-dial");
    TunnelClient().run();
}

void run_tunnel_server(const Home& home, const std::string& node) {
    prctl(PR_SET_NAME, "berth-porter");
    close_descriptors_from(3);
    node::leave_daemons_cgroup();

    const node::Spool spool(home.spool(node));
    const auto secret_for = [&](std::string_view name) {
        return try_read_file(spool.secret(attempt_named(name))).value_or("");
    };

    const Fd network(STDIN_FILENO);
    Tunnel tunnel(duplicate(network.get()), tls::Context::for_shared_keys().accept_key(secret_for));
    Poller poller;
    for (; !tunnel.session().established() && !tunnel.done(); poller.wait()) tunnel.watch(poller);
    if (tunnel.done()) return;

    const std::string& name = tunnel.session().key_name();
    const AttemptId attempt = attempt_named(name);
    const auto claim = spool.read_claim(attempt);
    if (!claim || !claim->traces) return;
    tune_connection(network, link_timeout(name.ends_with(kInteractiveMark)));

    // Closing stdout tells the agent that the peer has shown a ticket.
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);

    become(claim->traces->owner);
    tunnel.connect(connect_to(spool.step_socket(attempt)));
    carry_until_barred(tunnel, peer_address(network).host, home);
}

}  // namespace berth::steps
