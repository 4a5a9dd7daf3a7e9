// A job for each queue that the site's rules are known to accept.
#pragma once

#include <string>

#include "protocol/messages/requests.h"

namespace berth {

// In Markdown.
std::string queue_example(const SiteView& view, const Queue& queue);

}  // namespace berth
