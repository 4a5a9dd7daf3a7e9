// A backup is a folder with the database, the site and the cluster's authority.
#pragma once

#include <string>

#include "config/layout/layout.h"

namespace berth {

// The controller takes the copy between two commits, so it is whole.
void back_up(const Home& home, const std::string& folder);
// The state folder that is replaced is kept, under a name that ends in the time. Returns false, and
// does nothing, if the same backup was restored last and nothing has happened since.
bool restore(const Home& home, const std::string& folder);

}  // namespace berth
