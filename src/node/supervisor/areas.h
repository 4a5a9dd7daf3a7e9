// Makes a job's owner's folders in the site's storage areas, on first use.
#pragma once

#include "protocol/messages/orders.h"

namespace berth::node {

// Run as the supervisor. Makes folders only in parents that no user can write to, and touches no
// path of a user's.
void grant_areas(const Launch& launch);
// Run as the owner. Makes the folders that grant_areas() could not, and the links in the home
// folder. A failure stops no job.
void settle_in_areas(const Launch& launch);

}  // namespace berth::node
