#include "protocol/wire/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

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

Address address_of(const sockaddr* generic, socklen_t size) {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (getnameinfo(generic, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return {};
    }
    return {replaced(cut(host.data(), '%').before, "::ffff:", ""),
            static_cast<int>(to_number(port.data()).value_or(0))};
}

Address end_of(const Fd& socket, int (*ask)(int, sockaddr*, socklen_t*)) {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    auto* generic = reinterpret_cast<sockaddr*>(&storage);
    return ask(socket.get(), generic, &size) == 0 ? address_of(generic, size) : Address{};
}

Fd bound_socket(const Address& address, bool reuse) {
    const Strings hosts = address.host.empty() ? Strings{"::", "0.0.0.0"} : Strings{address.host};
    for (const auto& host : hosts) {
        const Resolved target = resolve_host(host, address.port);
        Fd socket = open_socket(*target);
        if (!socket) continue;  // no IPv6 here
        set_option(socket, SOL_SOCKET, SO_REUSEADDR, reuse ? 1 : 0);
        set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(socket.get(), target->ai_addr, target->ai_addrlen) == 0) return socket;
        break;
    }
    return {};
}

}  // namespace

Fd try_listen_on(const Address& address) {
    Fd socket = bound_socket(address, true);
    if (!socket || listen(socket.get(), SOMAXCONN) != 0) return {};
    return socket;
}

Fd listen_on(const Address& address) {
    if (Fd socket = try_listen_on(address)) return socket;
    fail(Code::system, formatted("cannot listen on {}: {}", address.text(), errno_text(errno)),
         "choose another address with: berth init --listen HOST:PORT");
}

bool is_port_free(int port) { return static_cast<bool>(bound_socket({"", port}, false)); }

Fd try_connect(const Address& address) {
    constexpr int kTimeoutMillis = 5000;
    const Resolved resolved = resolve_host(address.host, address.port);
    for (const addrinfo* target = resolved.get(); target != nullptr; target = target->ai_next) {
        Fd socket = open_socket(*target);
        if (connect(socket.get(), target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS)
            continue;

        pollfd connected{socket.get(), POLLOUT};
        int error = ETIMEDOUT;
        socklen_t size = sizeof error;
        if (poll(&connected, 1, kTimeoutMillis) > 0)
            getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
        errno = error;
        if (error != 0) continue;
        tune_connection(socket);
        return socket;
    }
    return {};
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

void tune_connection(const Fd& socket, Seconds timeout) {
    constexpr int kProbes = 5;
    const int interval = static_cast<int>(timeout.count()) / (kProbes + 1);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

Address peer_address(const Fd& socket) { return end_of(socket, getpeername); }
Address own_address(const Fd& socket) { return end_of(socket, getsockname); }

std::string numeric_address(const std::string& host) {
    const Resolved resolved = resolve_host(host, 0);
    return address_of(resolved->ai_addr, resolved->ai_addrlen).host;
}

}  // namespace berth
