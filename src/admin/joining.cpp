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

// The token's secret is sent only after the controller has shown a certificate from the pinned
// authority.
Order send_join_request(const Address& controller, unsigned turn, const std::string& pin,
                        const JoinRequest& request) {
    Fd socket;
    try {
        socket = start_connecting(controller, turn);
    } catch (const Failure& failure) {
        return failure.error();
    }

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

std::string load_or_make_key(const Home& home, const std::string& path) {
    prepare_home(home);
    make_folders(home.tls_folder());
    if (!exists(path)) replace_file(path, tls::make_key());
    return read_file(path);
}

// Only the leader listens, so each controller is tried in turn.
std::string certificate_from(const std::vector<Address>& controllers, const std::string& pin,
                             const JoinRequest& request) {
    Strings problems;
    for (unsigned turn = 0; turn < kAddressesTried; ++turn) {
        problems.clear();
        for (const Address& controller : controllers) {
            const Order answer = send_join_request(controller, turn, pin, request);
            if (const auto* granted = std::get_if<Credentials>(&answer))
                return granted->certificate;
            const auto& error = std::get<Error>(answer);
            if (error.code != Code::unreachable) fail(error);
            problems.push_back(formatted("{}: {}", controller.text(), error.message));
        }
    }
    fail(Code::unreachable, "cannot join " + join(problems, "; nor "),
         "check that the controller is up, that a firewall lets this port through, and that the "
         "site's 'networks' include this host");
}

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

bool join_cluster(const Home& home, const std::vector<Address>& controllers,
                  const std::string& token, const std::string& node) {
    const auto [pin, secret, found] = cut(token, '.');
    if (pin.size() != kPinLength || secret.empty()) {
        fail(Code::bad_value, "that is not a whole token",
             "copy the whole line that 'berth invite' prints");
    }
    if (exists(home.database())) {
        fail(Code::conflict, formatted("'{}' holds a cluster of its own", home.root()),
             "run 'berth down', and move that folder away");
    }

    const Membership before = Membership::stored_in(home);
    if (!before.shared.empty()) {
        // The line by which a node joined may be repeated after it has become a standby.
        if (before.pin == pin && before.node == node) return bring_up(home, Setup::stored_in(home));
        fail(Code::conflict, "this host is one of a cluster's controllers",
             formatted("to make it a plain node, run 'berth down', and remove '{}'", home.root()));
    }

    const bool has_joined = before.pin == pin && before.node == node &&
                            std::ranges::find(controllers, before.controller) != controllers.end();
    const Setup setup{.membership = {.controller = has_joined ? before.controller : controllers[0],
                                     .pin = std::string(pin),
                                     .node = node}};
    // The line that is repeated may be from before the cluster had the controller that leads now.
    std::vector<Address> to_try = controllers;
    if (has_joined) {
        for (const Address& known : KnownControllers::stored_in(home).addresses) {
            if (std::ranges::find(to_try, known) == to_try.end()) to_try.push_back(known);
        }
    }
    const std::optional<Role> role = has_joined ? role_if_online(home, node) : std::nullopt;

    const std::string key = load_or_make_key(home, node_key_file(home));
    std::string certificate;
    try {
        certificate = certificate_from(to_try, std::string(pin),
                                       {std::string(secret), node, tls::public_half(key)});
    } catch (const Failure& refusal) {
        if (!has_joined || refusal.error().code != Code::denied) throw;
        return rejoin_without_token(home, setup, refusal.error());
    }
    // A token of the other kind has changed the node's role.
    if (role && role == role_if_online(home, node)) return bring_up(home, setup);

    bring_down(home);
    replace_file(node_certificate_file(home), certificate);
    KnownControllers{.addresses = to_try.size() > 1 ? to_try : std::vector<Address>{}}.store_in(
        home);
    bring_up(home, setup);
    return true;
}

}  // namespace berth
