#include "steps/io/pump.h"

#include <sys/socket.h>

#include <cerrno>

namespace berth::steps {

bool send_some(const Fd& socket, std::string& bytes) {
    if (bytes.empty()) return true;
    const ssize_t count = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) bytes.erase(0, static_cast<std::size_t>(count));
    return count >= 0 || errno == EAGAIN;
}

Pump::Pump(Fd near, Fd far, std::string for_near, std::string for_far)
    : near_(std::move(near)),
      far_(std::move(far)),
      inward_{std::move(for_near)},
      outward_{std::move(for_far)} {
    set_nonblocking(near_);
    set_nonblocking(far_);
}

void Pump::watch(Poller& poller) {
    watch(poller, inward_, far_, near_);
    watch(poller, outward_, near_, far_);
}

void Pump::watch(Poller& poller, Direction& direction, const Fd& from, const Fd& to) {
    if (direction.closed) return;
    const auto pass_on = [&] {
        direction.closed = !send_some(to, direction.waiting);
        if (direction.closed) shutdown(from.get(), SHUT_RD);
    };
    if (!direction.waiting.empty()) {
        poller.when_writable(to.get(), pass_on);
        return;
    }

    poller.when_readable(from.get(), [&, pass_on] {
        auto bytes = read_waiting(from.get());
        if (!bytes) return;
        direction.waiting = std::move(*bytes);
        if (direction.waiting.empty()) {
            direction.closed = true;
            shutdown(to.get(), SHUT_WR);
        } else {
            pass_on();
        }
    });
}

}  // namespace berth::steps
