// Finds the environments, images and models in a site's [[shared]] folders, and judges which of
// them can run on a queue's nodes.
#pragma once

#include <string>
#include <vector>

#include "protocol/messages/replies.h"

namespace berth::operations {

struct SharedItem {
    Collection::Kind kind;
    std::string path;
    std::string remark;
    bool fits = true;
};

// An item fits if it suits any kind of node that the queue has.
std::vector<SharedItem> shared_software(const SiteView& view, const Queue& queue);

}  // namespace berth::operations
