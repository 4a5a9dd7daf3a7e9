// A step's X display: a port on this node's loopback, with a cookie of its own. The real display's
// cookie never leaves the client.
#pragma once

#include <list>
#include <map>

#include "os/clock.h"
#include "steps/io/connection.h"
#include "steps/io/pump.h"

namespace berth::steps {

class Display {
public:
    // Keeps the cookie in a file in `folder`.
    Display(std::string step, const std::string& folder, Connection& client);

    const Environment& variables() const { return variables_; }
    void watch(Poller& poller);
    // The step's client has opened `connection` to carry the X client with that number.
    void connect(int number, Connection connection);

private:
    // An X client that is not yet joined to the step's client.
    struct Caller {
        Fd socket;
        std::string bytes;
        bool announced = false;
        Deadline until{Seconds{30}};
    };

    void hear(int number, Caller& caller);

    std::string step_;
    Connection& client_;
    std::string cookie_;
    Fd listener_;
    Environment variables_;
    std::map<int, Caller> callers_;
    int next_caller_ = 0;
    std::list<Pump> pumps_;
};

}  // namespace berth::steps
