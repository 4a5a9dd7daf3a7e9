// The Clock of this machine.
#pragma once

#include "base/clock.h"
#include "os/clock.h"

namespace berth {

class SystemClock final : public Clock {
public:
    Instant now() const override { return berth::now(); }
    Millis since_boot() const override { return time_since_boot(); }
    std::string boot_id() const override { return berth::boot_id(); }
    SteadyTime steady() const override { return std::chrono::steady_clock::now(); }
};

}  // namespace berth
