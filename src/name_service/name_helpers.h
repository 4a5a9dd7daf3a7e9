// Asks the name service from helper processes, which end when they have nothing to do or take too
// long. They are processes and not threads, so that one that hangs can be ended, and so that the
// daemon never forks while a thread holds one of the C library's locks.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <vector>

#include "name_service/name_service.h"
#include "protocol/loop/loop.h"

namespace berth {

class NameHelpers final : public NameService {
public:
    explicit NameHelpers(Loop& loop) : loop_(loop) {}

    void ask(const NameQuestion& question, bool is_urgent,
             std::function<void(NameAnswer)> done) override;

private:
    struct Task {
        NameQuestion question;
        std::function<void(NameAnswer)> done;
    };

    void add_helper();
    void give_work(const LinkPtr& helper);
    void on_answer(const LinkPtr& helper, NameAnswer answer);
    void on_helper_gone(const LinkPtr& helper);
    void add_helper_if_behind();
    void reap_soon();

    Loop& loop_;
    std::deque<Task> waiting_;
    std::map<LinkPtr, Task> running_;  // by helper
    std::vector<pid_t> unreaped_;
    bool is_check_due_ = false;
};

// `berthd look-up`: answers the questions that come on standard input, which is a socket.
void run_name_helper();

}  // namespace berth
