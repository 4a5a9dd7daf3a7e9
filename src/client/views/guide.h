// A site's user guide, written from its site file.
#pragma once

#include <string>

#include "protocol/messages/replies.h"

namespace berth::views {

// In Markdown.
std::string site_guide(const SiteView& view);

}  // namespace berth::views
