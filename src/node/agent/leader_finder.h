// Finds out which of a cluster's controllers leads. It asks them all at once, so that a host that
// is dead, and answers nothing, delays nobody. A standby does not listen, and so refuses at once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/agent/node_host.h"
#include "protocol/loop/task_loop.h"

namespace berth::node {

class LeaderFinder {
public:
    LeaderFinder(ControllerRoute& route, TaskLoop& loop,
                 std::function<void(const Endpoint&)> on_found);

    // Asks until a leader with at least this epoch answers, and then calls `on_found` once.
    void start(std::int64_t least_epoch, const std::optional<Address>& except = std::nullopt);
    void stop();
    bool is_searching() const { return !probes_.empty(); }

private:
    struct Probe {
        Endpoint endpoint;
        LinkPtr link;  // while it waits for an answer
    };
    // Only probes_ owns a probe, so whatever is pending for one is dropped when the search stops.
    using WeakProbe = std::weak_ptr<Probe>;

    void ask(const WeakProbe& weak);
    void on_answer(const WeakProbe& weak, std::string_view message);
    void ask_again_later(const WeakProbe& weak, const std::string& why);

    ControllerRoute& route_;
    TaskLoop& loop_;
    std::function<void(const Endpoint&)> on_found_;
    std::vector<std::shared_ptr<Probe>> probes_;
    std::int64_t least_epoch_ = 0;
    Millis started_{0};
    std::set<std::string> complaints_;  // that this search has logged
};

}  // namespace berth::node
