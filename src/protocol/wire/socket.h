// Unix sockets, at paths of any length, and a blocking way to talk over one.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "os/fd.h"
#include "protocol/wire/frame.h"

namespace berth {

// Replaces whatever is at `path`.
Fd listen_at(const std::string& path);
// Empty, with errno set, if nothing listens there.
Fd connect_to(const std::string& path);
// A name among this host's sockets that is no file. Empty if another process has it.
Fd claim_socket_name(const std::string& name);
// Empty if no connection is waiting at a listener that does not block.
Fd accept_from(const Fd& listener);

// A short message and a descriptor, over a pair of packet sockets.
struct FdMessage {
    std::string message;
    Fd content;
};
bool send_fd_message(const Fd& socket, std::string message, const Fd& content);
// Empty once the other end has gone.
std::optional<FdMessage> receive_fd_message(const Fd& socket);

struct Peer {
    uid_t uid = 0;
    gid_t gid = 0;
};
// Who connected, as the kernel saw it.
Peer peer_of(const Fd& socket);

class Channel {
public:
    Channel() = default;
    explicit Channel(Fd socket) : socket_(std::move(socket)) {}

    // False once the other end has gone.
    bool open() const { return static_cast<bool>(socket_); }
    int fd() const { return socket_.get(); }
    // Closes the channel if the message has not left within ten seconds.
    void send(std::string_view message);
    // Empty if the time runs out or the channel closes.
    std::optional<std::string> receive(Millis timeout);

private:
    Fd socket_;
    FrameReader frames_;
};

}  // namespace berth
