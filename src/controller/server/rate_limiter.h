// Keeps one user from taking the controller away from the others.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <functional>
#include <map>

#include "protocol/loop/link.h"
#include "protocol/loop/task_loop.h"

namespace berth::controller {

class RateLimiter {
public:
    explicit RateLimiter(TaskLoop& loop) : loop_(loop) {}

    // Counts the link as the user's. Refuses the link if the user has too many.
    void admit(const LinkPtr& link, uid_t user);
    void forget(const LinkPtr& link);
    // Serves a question at once, or in its turn if that user's questions have lately taken more
    // than their part of the time. The question is dropped if its link has closed by then.
    void in_turn(const LinkPtr& link, std::size_t bytes, std::function<void()> serve);
    // Refuses if too much is kept for that user's unanswered questions.
    void require_room(const LinkPtr& link) const;
    // Queues the rest of a long answer, after the events that are waiting.
    void go_on_later(const LinkPtr& link, std::size_t bytes, std::function<void()> serve);

private:
    struct Question {
        LinkPtr link;
        std::size_t bytes = 0;
        std::function<void()> serve;
    };
    struct Account {
        int links = 0;
        SteadyTime paid_up;  // when the user will have rested for all the time that they took
        std::deque<Question> waiting;
        std::size_t waiting_bytes = 0;
    };

    void enqueue(Question question);
    void serve_next(uid_t user);

    TaskLoop& loop_;
    std::map<LinkPtr, uid_t> links_;
    std::map<uid_t, Account> accounts_;
};

}  // namespace berth::controller
