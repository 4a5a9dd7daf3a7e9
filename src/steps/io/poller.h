// One round of poll(2), for the programs that fork and so do without the daemons' event loop.
// Each round starts empty, and whatever wants waking says so again.
#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <vector>

#include "base/time.h"
#include "os/clock.h"

namespace berth::steps {

class Poller {
public:
    using Action = std::function<void()>;

    // An action must not destroy anything that another action of the same round refers to.
    void when_readable(int fd, Action action) { add(fd, POLLIN, std::move(action)); }
    void when_writable(int fd, Action action) { add(fd, POLLOUT, std::move(action)); }
    void wake_by(const std::optional<Deadline>& deadline);
    void wait();

private:
    void add(int fd, short events, Action action);

    std::vector<pollfd> watched_;
    std::vector<Action> actions_;
    std::optional<Millis> sleep_;
};

}  // namespace berth::steps
