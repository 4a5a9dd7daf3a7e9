// A clock that moves only when a test moves it.
#pragma once

#include "base/clock.h"
#include "support.h"

namespace berth {

struct ManualClock final : Clock {
    Millis elapsed{0};

    Instant now() const override { return kNoon + elapsed; }
    Millis since_boot() const override { return elapsed; }
    SteadyTime steady() const override { return SteadyTime{elapsed}; }
};

}  // namespace berth
