// What every host keeps of the site for its users: the site's own commands, and an lsf.conf.
#pragma once

#include <vector>

#include "config/layout/layout.h"
#include "model/site.h"

namespace berth {

// A failure is only logged.
void install_site_files(const Home& home, const std::vector<SiteCommand>& commands,
                        const LsfHabits& habits);

}  // namespace berth
