// The part of `berth doctor` that looks at systemd, logind and PAM.
#pragma once

#include "config/layout/layout.h"
#include "model/finding.h"

namespace berth {

// For a home that systemd manages: whether its daemons run in their units and start at boot, and
// whether logind leaves jobs' shared memory alone.
Findings examine_units(const Home& home);
// Whether the program that sshd's PAM lines name is there.
Findings examine_pam();

}  // namespace berth
