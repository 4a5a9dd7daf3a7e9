// The part of an event loop that has no sockets. The daemons' logic needs only this, so the fault
// simulator can run that logic on a loop of its own.
#pragma once

#include <functional>

#include "base/clock.h"

namespace berth {

class TaskLoop : public Interface {
public:
    virtual const Clock& clock() const = 0;
    // Runs `task` after the events that are already waiting.
    virtual void post(std::function<void()> task) = 0;
    virtual void after(Millis delay, std::function<void()> task) = 0;
};

}  // namespace berth
