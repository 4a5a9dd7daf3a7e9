// Remembers the name service's answers, so that an event loop never waits for one.
//
//   An answer that is       is
//   under 5 s old           used
//   under 10 s old          used, and asked for again meanwhile
//   older                   asked for again, and used after all if the new one takes over 250 ms
//   not there yet           waited for, through an outage of up to 5 s or a silence of up to 20 s
//
// So a change shows within 10 s while the name service is well, and its last answers serve for as
// long as it is not. A failure is never taken to mean that a user or a group does not exist.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "base/error.h"
#include "name_service/name_service.h"
#include "protocol/loop/task_loop.h"

namespace berth {

class NameCache {
public:
    using Questions = std::vector<NameQuestion>;

    NameCache(NameService& service, TaskLoop& loop) : service_(service), loop_(loop) {}

    // The last answer, however old. Null if there has been none.
    const NameAnswer* find(const NameQuestion& question) const;
    // Whether the answers are there, and fit to use. Asks again for those that are due.
    bool is_ready(const Questions& questions);
    // Calls `done` in a later event: once is_ready(), or with the reason for giving up.
    void await(Questions questions, std::function<void(std::optional<Error>)> done);
    // Asks now, behind every question that someone is waiting for. `done` gets the very answer.
    void refresh(const NameQuestion& question, std::function<void(const NameAnswer&)> done);

private:
    struct Entry {
        std::optional<NameAnswer> answer;
        std::optional<SteadyTime> asked;     // while the service has the question
        std::optional<SteadyTime> answered;  // or failed
        std::string problem;                 // of the latest look-up, if it failed
    };

    struct Waiter {
        Questions questions;  // those that were not ready when last tested
        SteadyTime since;
        std::function<void(std::optional<Error>)> done;
    };

    bool is_ready(const NameQuestion& question);
    void on_answer(const NameQuestion& question, const NameAnswer& answer);
    std::optional<Error> reason_to_give_up(const Waiter& waiter) const;
    void wake_waiters();
    void set_timer();

    NameService& service_;
    TaskLoop& loop_;
    std::map<NameQuestion, Entry> entries_;
    std::list<Waiter> waiters_;
    bool is_timer_set_ = false;
};

}  // namespace berth
