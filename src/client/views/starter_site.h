// The file that `berth site init` writes.
#pragma once

#include <string>

#include "protocol/messages/replies.h"

namespace berth::views {

// A commented site file for the first of the view's nodes.
std::string starter_site(const SiteView& view);

}  // namespace berth::views
