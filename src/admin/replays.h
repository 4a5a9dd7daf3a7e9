// The work behind `berth replay`.
#pragma once

#include "config/layout/layout.h"
#include "dialects/options/settings.h"
#include "model/replay.h"

namespace berth {

// With no file, it replays the cluster's own history.
ReplayReport run_replays(const Home& home, const Strings& files, const Settings& settings);

}  // namespace berth
