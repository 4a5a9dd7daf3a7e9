#include "admin/joining.h"

#include <algorithm>

#include "admin/lifecycle.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/loop/loop.h"
#include "protocol/messages/orders.h"
#include "protocol/wire/tcp.h"

namespace berth {
namespace {

constexpr Seconds kJoinTimeout{5};
constexpr unsigned kAddressesTried = 2;
constexpr std::size_t kPinLength = 64;

constexpr std::string_view kLoginSite = R"(accept_unknown_names = true

[[nodes]]
names = "localhost"
role = "login"
)";

std::string load_or_make_key(const Home& home, const std::string& path) {
    prepare_home(home);
    make_folders(home.tls_folder());
    if (!exists(path)) replace_file(path, tls::make_key());
    return read_file(path);
}

// The token's secret is sent only after the controller has shown a certificate from the pinned
// authority.
Order send_join_request(Fd socket, const std::string& pin, const JoinRequest& request) {
    Order answer = Error{.code = Code::unreachable, .message = "it is silent"};
    const auto loop = make_loop();
    const auto on_message = [&](const LinkPtr& link, std::string_view message) {
        answer = decode<Order>(message);
        link->close();
        loop->stop();
    };
    const auto on_close = [&](const LinkPtr&, const Error& reason) {
        answer = reason;
        loop->stop();
    };

    loop->open(std::move(socket), {on_message, on_close},
               tls::Context::for_node(pin, {}, {}).start())
        ->send(encode(NodeMessage(request)));
    loop->after(kJoinTimeout, [&] { loop->stop(); });
    loop->run();
    return answer;
}

std::string certificate_from(const Address& controller, const std::string& pin,
                             const JoinRequest& request) {
    for (unsigned turn = 1;; ++turn) {
        const Order answer =
            send_join_request(start_connecting(controller, turn - 1), pin, request);
        if (const auto* granted = std::get_if<Credentials>(&answer)) return granted->certificate;
        const auto& error = std::get<Error>(answer);
        if (error.code != Code::unreachable) fail(error);
        if (turn < kAddressesTried) continue;
        fail(Code::unreachable, formatted("cannot join {}: {}", controller.text(), error.message),
             "check that the controller is up, that a firewall lets this port through, and that "
             "the site's "
             "'networks' include this host");
    }
}

bool declares_login_host(const Setup& setup) {
    return std::ranges::any_of(setup.site().nodes, [](const DeclaredNode& node) {
        return node.name == host_name() && node.role == Role::login;
    });
}

// Empty unless this host's agent is connected to the controller as that node.
std::optional<Role> role_if_online(const Home& home, const std::string& node) {
    try {
        const ClusterView cluster = local_cluster(home, Millis{0})->describe();
        for (const NodeView& view : cluster.nodes) {
            if (view.node.name == node && view.node.online) return view.node.role;
        }
        return std::nullopt;
    } catch (const Failure&) {
        return std::nullopt;
    }
}

// For a host that has joined before, and whose token has been refused. Its certificate may still be
// good. If it is not, the refusal is what the caller has to mend.
bool rejoin_without_token(const Home& home, const Setup& setup, const Error& refusal) {
    try {
        return bring_up(home, setup);
    } catch (const Failure&) {
        fail(refusal);
    }
}

}  // namespace

bool initialise_cluster(const Home& home, Setup setup, const Address& listen, bool login_only) {
    if (setup.membership.controller) {
        fail(Code::conflict, "this host has joined " + setup.membership.controller->text(),
             formatted("run 'berth down' and remove '{}' first", home.root()));
    }
    if (login_only && setup.text && !declares_login_host(setup)) {
        fail(Code::conflict, "--login is for a cluster without a site file",
             R"(give this host role = "login" under [[nodes]] in that file)");
    }

    if (login_only && !setup.text) setup.text = kLoginSite;
    setup.emulate = false;
    setup.membership = {.listen = listen};
    setup.local_nodes();
    load_or_make_key(home, authority_key_file(home));
    return bring_up(home, setup);
}

bool join_cluster(const Home& home, const Address& controller, const std::string& token,
                  const std::string& node) {
    const auto [pin, secret, found] = cut(token, '.');
    if (pin.size() != kPinLength || secret.empty()) {
        fail(Code::bad_value, "that is not a whole token",
             "copy the whole line that 'berth invite' prints");
    }
    if (exists(home.database())) {
        fail(Code::conflict, formatted("'{}' holds a cluster of its own", home.root()),
             "run 'berth down', and move that folder away");
    }

    const Setup setup{
        .membership = {.controller = controller, .pin = std::string(pin), .node = node}};
    const bool has_joined = Membership::stored_in(home).text() == setup.membership.text();
    const std::optional<Role> role = has_joined ? role_if_online(home, node) : std::nullopt;

    const std::string key = load_or_make_key(home, node_key_file(home));
    std::string certificate;
    try {
        certificate = certificate_from(controller, std::string(pin),
                                       {std::string(secret), node, tls::public_half(key)});
    } catch (const Failure& refusal) {
        if (!has_joined || refusal.error().code != Code::denied) throw;
        return rejoin_without_token(home, setup, refusal.error());
    }
    // A token of the other kind has changed the node's role.
    if (role && role == role_if_online(home, node)) return bring_up(home, setup);

    bring_down(home);
    replace_file(node_certificate_file(home), certificate);
    bring_up(home, setup);
    return true;
}

}  // namespace berth
