// Gives each command that the site defines a file in a folder that `berth env` puts on PATH.
#pragma once

#include <vector>

#include "base/layout.h"
#include "model/site.h"

namespace berth {

// A failure is only logged: a full disk is no reason to stop.
void install_site_commands(const Home& home, const std::vector<SiteCommand>& commands);

}  // namespace berth
