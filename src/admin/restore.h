// Puts a backup in the place of a cluster's state.
#pragma once

#include <string>

#include "config/layout/layout.h"

namespace berth {

// The state folder that is replaced is kept, under a name that ends in the time. Returns false, and
// does nothing, if the same backup was restored last and nothing has happened since.
//
// On one of several controllers, the backup goes into the shared folder. With `alone`, this host
// leaves that folder, and becomes the cluster's only controller.
bool restore(const Home& home, const std::string& folder, bool alone);

}  // namespace berth
