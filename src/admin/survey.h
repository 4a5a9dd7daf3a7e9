// A site and its nodes' hardware, with no cluster running.
#pragma once

#include "config/setup/setup.h"
#include "protocol/messages/requests.h"

namespace berth {

// This host is as it is found, unless the site is emulated, and every other node as it is declared.
SiteView survey_site(const Setup& setup);

}  // namespace berth
