// Copies bytes both ways between two sockets, reading from each only as fast as the other takes.
#pragma once

#include <string>

#include "os/fd.h"
#include "steps/io/poller.h"

namespace berth::steps {

class Pump {
public:
    // `for_near` and `for_far` are written first.
    Pump(Fd near, Fd far, std::string for_near = {}, std::string for_far = {});

    bool done() const { return inward_.closed && outward_.closed; }
    void watch(Poller& poller);

private:
    struct Direction {
        std::string waiting;
        bool closed = false;
    };

    static void watch(Poller& poller, Direction& direction, const Fd& from, const Fd& to);

    Fd near_;
    Fd far_;
    Direction inward_;
    Direction outward_;
};

// Sends what it can of `bytes`, and removes that. False if the other end has gone.
bool send_some(const Fd& socket, std::string& bytes);

}  // namespace berth::steps
