// A job for each queue that the site's rules are known to accept.
#pragma once

#include <string>

#include "protocol/messages/replies.h"
#include "protocol/messages/requests.h"

namespace berth::views {

// In Markdown.
std::string queue_example(const SiteView& view, const Queue& queue);

}  // namespace berth::views
