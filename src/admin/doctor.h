// Checks that this host is fit to be a node. A check that passes is a note.
#pragma once

#include "config/layout/layout.h"
#include "model/finding.h"

namespace berth {

Findings examine_host(const Home& home);

}  // namespace berth
