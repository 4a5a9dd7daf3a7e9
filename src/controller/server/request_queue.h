// Shares the controller's time among the users whose requests are waiting.
//
// Every request, and every stretch of a long answer, takes a turn here. The next turn goes to the
// user who has had the least time, and turns are served for two milliseconds before the event loop
// gets to its other work. So heartbeats and commits never wait for more than one turn, a user is
// slowed only by as much as others need, and nobody waits while the controller has nothing to do.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/user.h"
#include "protocol/loop/link.h"
#include "protocol/loop/task_loop.h"
#include "protocol/messages/request_traits.h"

namespace berth::controller {

// A request that has not been answered in full. It is open for as long as anything points to it.
struct OpenRequest {
    enum class Obstacle : std::uint8_t { none, other_requests, name_service, submit_hook };

    LinkPtr link;
    User user;         // as `host` knows them
    std::string host;  // empty for the controller's own
    Pace pace = Pace::ordinary;
    bool understands_delays = false;
    std::size_t bytes = 0;     // kept in memory for it
    bool must_finish = false;  // even if its command goes away

    SteadyTime opened;
    Obstacle obstacle = Obstacle::none;
    SteadyTime waiting_since;                      // for the present obstacle
    std::chrono::steady_clock::duration waited{};  // for earlier ones
};

using OpenRequestPtr = std::shared_ptr<OpenRequest>;

class RequestQueue {
public:
    explicit RequestQueue(TaskLoop& loop) : loop_(loop) {}

    // Refuses the request if its user has too much open already.
    OpenRequestPtr open(OpenRequest request);
    // Runs `serve` in the user's turn, unless the link has closed by then and the request need not
    // finish.
    void in_turn(const OpenRequestPtr& request, std::function<void()> serve);
    // So that the command is told what it is waiting for, if that takes long.
    void note_obstacle(OpenRequest& request, OpenRequest::Obstacle obstacle);

    bool has_open_request(const LinkPtr& link) const;
    void forget(const LinkPtr& link) { latest_.erase(link); }

private:
    struct Turn {
        OpenRequestPtr request;
        std::function<void()> serve;
    };

    struct Account {
        std::vector<std::weak_ptr<OpenRequest>> open;
        std::deque<Turn> urgent;
        std::deque<Turn> ordinary;
        std::chrono::steady_clock::duration used{};

        bool is_waiting() const { return !urgent.empty() || !ordinary.empty(); }
    };

    void serve_soon();
    void serve_for_a_while();
    void serve_turn(Account& account);
    void tell_of_delays();

    TaskLoop& loop_;
    std::map<uid_t, Account> accounts_;
    std::vector<Account*> waiting_;
    // What the user who was served last had used. A user who has been away starts from here, and so
    // cannot save time up.
    std::chrono::steady_clock::duration least_used_{};
    std::map<LinkPtr, std::weak_ptr<OpenRequest>> latest_;
    bool is_serving_posted_ = false;
    bool is_tick_set_ = false;
};

}  // namespace berth::controller
