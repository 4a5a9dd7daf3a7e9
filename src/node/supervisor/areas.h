// Makes a job's owner's folders in the site's storage areas, on first use.
#pragma once

#include "protocol/messages/orders.h"

namespace berth::node {

// As the supervisor: only in parents that no user can write to, and touching no path of a user's.
void grant_areas(const Launch& launch);
// As the owner: whatever that left, and the links in the home folder. A failure stops no job.
void settle_in_areas(const Launch& launch);

}  // namespace berth::node
