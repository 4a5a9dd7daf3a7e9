// The clocks as an interface, so that the daemons' logic can also run on simulated time.
#pragma once

#include <chrono>
#include <string>

#include "base/interface.h"
#include "base/time.h"

namespace berth {

using SteadyTime = std::chrono::steady_clock::time_point;

class Clock : public Interface {
public:
    // The date and time, which may be stepped in either direction.
    virtual Instant now() const = 0;
    // Nobody sets this one, and it goes on while the machine sleeps. Leases are kept by it.
    virtual Millis since_boot() const = 0;
    // Differs after each boot.
    virtual std::string boot_id() const = 0;
    // Nobody sets this one either, but it stands still while the machine sleeps.
    virtual SteadyTime steady() const = 0;
};

}  // namespace berth
