#include "wire/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"

namespace berth {
namespace {

using Resolved = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Resolved resolve_host(const std::string& host, int port) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
    if (status != 0) {
        fail(Code::unreachable,
             formatted("cannot find the host {}: {}", in_quotes(host), gai_strerror(status)),
             "check the name, or give its address");
    }
    return {found, freeaddrinfo};
}

Fd open_socket(const addrinfo& target) {
    return Fd(socket(target.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

void set_option(const Fd& socket, int level, int name, int value) {
    setsockopt(socket.get(), level, name, &value, sizeof value);
}

}  // namespace

Fd listen_on(const Address& address) {
    const Strings hosts = address.host.empty() ? Strings{"::", "0.0.0.0"} : Strings{address.host};
    for (const auto& host : hosts) {
        const Resolved target = resolve_host(host, address.port);
        Fd socket = open_socket(*target);
        if (!socket) continue;  // no IPv6 here
        set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(socket.get(), target->ai_addr, target->ai_addrlen) == 0 &&
            listen(socket.get(), SOMAXCONN) == 0) {
            return socket;
        }
        break;
    }
    fail(Code::system, formatted("cannot listen on {}: {}", address.text(), errno_text(errno)),
         "choose another address with: berth init --listen HOST:PORT");
}

Fd start_connecting(const Address& address, unsigned turn) {
    const Resolved resolved = resolve_host(address.host, address.port);
    std::vector<const addrinfo*> targets;
    for (const addrinfo* next = resolved.get(); next != nullptr; next = next->ai_next)
        targets.push_back(next);
    const addrinfo& target = *targets.at(turn % targets.size());
    Fd socket = open_socket(target);
    if (!socket ||
        (connect(socket.get(), target.ai_addr, target.ai_addrlen) != 0 && errno != EINPROGRESS)) {
        fail(Code::unreachable,
             formatted("cannot reach {}: {}", address.text(), errno_text(errno)));
    }
    tune_connection(socket);
    return socket;
}

void tune_connection(const Fd& socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

std::string peer_address(const Fd& socket) {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    auto* generic = reinterpret_cast<sockaddr*>(&peer);
    std::array<char, NI_MAXHOST> text{};
    if (getpeername(socket.get(), generic, &size) != 0 ||
        getnameinfo(generic, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
        return {};
    }
    return replaced(cut(text.data(), '%').before, "::ffff:", "");
}

}  // namespace berth
