// The work behind `berth replay`.
#pragma once

#include "base/layout.h"
#include "model/replay.h"
#include "options/settings.h"

namespace berth {

// With no file, it is the cluster's own history.
ReplayReport run_replays(const Home& home, const Strings& files, const Settings& settings);

}  // namespace berth
