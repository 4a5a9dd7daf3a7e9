// For pam_exec: keeps a user off a node unless they have a job on it, and puts the login in that
// job.
#pragma once

#include "config/layout/layout.h"

namespace berth {

// Reads $PAM_USER and $PAM_TYPE, and throws to refuse the login. It asks only this host's spool, so
// it works while the daemons are down. Root is always let in.
void admit_login(const Home& home);

}  // namespace berth
