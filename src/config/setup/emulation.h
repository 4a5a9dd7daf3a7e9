// Makes another cluster's site usable on a machine that has neither its groups nor its disks.
#pragma once

#include <string>

#include "model/site.h"

namespace berth {

// Lets this user into what is only for groups that this machine does not have.
void open_to_emulating_user(Site& site);
// Moves the storage areas that this machine does not have into `folder`.
void stand_in_for_storage(Site& site, const std::string& folder);
// Makes this user's folder and link for each area that has been moved into `folder` and has a link.
// On the real site, both are there before the user's first job.
void link_stand_in_storage(const Site& site, const std::string& folder);

}  // namespace berth
