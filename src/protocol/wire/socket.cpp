#include "protocol/wire/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth {
namespace {

constexpr Millis kSendTimeout{10'000};
constexpr std::size_t kLongestFdMessage = 4096;

// A message with room for one descriptor.
struct Wrapping {
    explicit Wrapping(std::string& message) : bytes{message.data(), message.size()} {}

    iovec bytes;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{.msg_iov = &bytes,
                  .msg_iovlen = 1,
                  .msg_control = control.data(),
                  .msg_controllen = control.size()};
};

// Calls bind or connect. An address holds 108 bytes, so a longer path goes through its folder's
// descriptor.
Fd addressed_socket(const std::string& path, int (*operation)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    Fd folder;
    std::string reachable = path;
    if (path.size() >= sizeof address.sun_path) {
        folder = Fd::try_open(parent_of(path), O_PATH | O_DIRECTORY);
        if (!folder) return {};
        reachable = formatted("/proc/self/fd/{}/{}", folder.get(), base_name(path));
    }
    reachable.copy(address.sun_path, sizeof address.sun_path - 1);

    Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const auto* generic = reinterpret_cast<const sockaddr*>(&address);
    if (!socket || operation(socket.get(), generic, sizeof address) != 0) return {};
    return socket;
}

bool becomes_ready(int fd, short events, const Deadline& deadline) {
    pollfd wanted{.fd = fd, .events = events};
    return TEMP_FAILURE_RETRY(poll(&wanted, 1, static_cast<int>(deadline.remaining().count()))) > 0;
}

}  // namespace

Fd listen_at(const std::string& path) {
    unlink(path.c_str());
    Fd socket = addressed_socket(path, bind);
    if (!socket || listen(socket.get(), SOMAXCONN) != 0) fail_errno("listen at", path);
    return socket;
}

Fd connect_to(const std::string& path) { return addressed_socket(path, connect); }

Fd claim_socket_name(const std::string& name) { return addressed_socket('\0' + name, bind); }

Fd accept_from(const Fd& listener) {
    return Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

bool send_fd_message(const Fd& socket, std::string message, const Fd& content) {
    Wrapping wrapping(message);
    cmsghdr* control = CMSG_FIRSTHDR(&wrapping.header);
    *control = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int fd = content.get();
    std::memcpy(CMSG_DATA(control), &fd, sizeof fd);
    return sendmsg(socket.get(), &wrapping.header, MSG_NOSIGNAL) >= 0;
}

std::optional<FdMessage> receive_fd_message(const Fd& socket) {
    std::string message(kLongestFdMessage, '\0');
    Wrapping wrapping(message);
    const ssize_t size = recvmsg(socket.get(), &wrapping.header, MSG_CMSG_CLOEXEC);
    if (size <= 0) return std::nullopt;
    message.resize(static_cast<std::size_t>(size));
    int fd = -1;
    if (const cmsghdr* control = CMSG_FIRSTHDR(&wrapping.header))
        std::memcpy(&fd, CMSG_DATA(control), sizeof fd);
    return FdMessage{std::move(message), Fd(fd)};
}

Peer peer_of(const Fd& socket) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
        fail_errno("identify the caller");
    }
    return {credentials.uid, credentials.gid};
}

void Channel::send(std::string_view message) {
    const std::string frame = framed(message);
    const Deadline deadline(kSendTimeout);
    for (std::string_view rest = frame; open() && !rest.empty();) {
        const ssize_t sent = ::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            rest.remove_prefix(static_cast<std::size_t>(sent));
        } else if (errno != EAGAIN || !becomes_ready(fd(), POLLOUT, deadline)) {
            socket_ = {};
        }
    }
}

std::optional<std::string> Channel::receive(Millis timeout) {
    const Deadline deadline(timeout);
    for (;;) {
        if (auto message = frames_.next()) return message;
        if (!open() || !becomes_ready(fd(), POLLIN, deadline)) return std::nullopt;
        const std::string bytes = read_some(fd());
        if (bytes.empty()) socket_ = {};
        frames_.feed(bytes);
    }
}

}  // namespace berth
