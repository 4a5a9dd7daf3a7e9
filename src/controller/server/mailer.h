// Hands jobs' mail to the host's sendmail, a few at a time and as each job's owner.
#pragma once

#include <deque>
#include <list>
#include <string>

#include "controller/core/state.h"
#include "os/clock.h"
#include "protocol/loop/loop.h"

namespace berth::controller {

// Empty if the cluster sends no mail. An emulated one sends only through a sendmail that it names.
std::string sendmail_of(const Site& site);

class Mailer {
public:
    explicit Mailer(Loop& loop) : loop_(loop) {}

    // Never blocks. What cannot be sent is logged.
    void post(const Mail& mail, const Site& site);

private:
    struct Envelope {
        std::string job;
        User sender;
        Strings command;
        std::string message;
    };

    struct Sending {
        std::string job;
        pid_t pid = 0;
        Deadline give_up;
    };

    void start(const Envelope& envelope);
    void tick();

    Loop& loop_;
    std::deque<Envelope> waiting_;
    std::list<Sending> sendings_;
    bool ticking_ = false;
};

}  // namespace berth::controller
