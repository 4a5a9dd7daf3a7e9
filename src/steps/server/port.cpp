#include "steps/server/port.h"

#include "base/format.h"
#include "os/system.h"
#include "protocol/wire/tcp.h"
#include "steps/io/pump.h"

namespace berth::steps {
namespace {

// Servers are commonly told to listen on `localhost`, or on `$(hostname)`.
Fd connect_on_this_node(const Launch& launch, int port) {
    Strings hosts{kLoopback, "::1"};
    if (!launch.addresses.empty()) hosts.push_back(launch.addresses.at(launch.part).host);
    hosts.push_back(host_name());
    for (const auto& host : hosts) {
        try {
            if (Fd socket = try_connect({host, port})) return socket;
        } catch (const Failure&) {
            continue;  // the name does not resolve
        }
    }
    return {};
}

}  // namespace

void serve_port(const Launch& launch, int port, Connection client) {
    Fd server = connect_on_this_node(launch, port);
    if (!server) {
        client.answer(Error{.code = Code::unreachable,
                            .message = formatted("nothing listens on port {} of {}", port,
                                                 launch.node_allocation().node),
                            .fix = "wait for the server to start, or check its port and its node"});
        return;
    }

    client.answer(Connected{});
    auto [socket, early] = client.release();
    Pump pump(std::move(socket), std::move(server), {}, std::move(early));
    for (Poller poller; !pump.done(); poller.wait()) pump.watch(poller);
}

}  // namespace berth::steps
