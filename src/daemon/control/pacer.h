// Keeps one user from taking the controller away from the others.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <functional>
#include <map>

#include "daemon/loop.h"

namespace berth {

class Pacer {
public:
    explicit Pacer(Loop& loop) : loop_(loop) {}

    // Counts the link as the user's. Refuses one too many.
    void admit(const LinkPtr& link, uid_t user);
    void forget(const LinkPtr& link);
    // Serves a question at once, or in its turn if that user's questions have lately taken more
    // than their part of the time. It is dropped if its link has closed by then.
    void in_turn(const LinkPtr& link, std::function<void()> serve);

private:
    using Clock = std::chrono::steady_clock;
    struct Account {
        int links = 0;
        Clock::time_point paid_up;  // when what it has used will have been made up for
        std::deque<std::pair<LinkPtr, std::function<void()>>> waiting;
    };

    void serve_next(uid_t user);

    Loop& loop_;
    std::map<LinkPtr, uid_t> links_;
    std::map<uid_t, Account> accounts_;
};

}  // namespace berth
