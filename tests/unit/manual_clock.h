// A clock that moves only when a test moves it.
#pragma once

#include "base/clock.h"
#include "support.h"

namespace berth {

struct ManualClock final : Clock {
    Millis elapsed{0};
    Millis step{0};  // of the date

    Instant now() const override { return kNoon + elapsed + step; }
    Millis since_boot() const override { return elapsed; }
    std::string boot_id() const override { return "boot"; }
    SteadyTime steady() const override { return SteadyTime{elapsed}; }
};

}  // namespace berth
