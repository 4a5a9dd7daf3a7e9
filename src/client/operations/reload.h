// Applying a changed site file, and trying one first.
#pragma once

#include "client/connection/cluster.h"

namespace berth::operations {

struct ReloadPreview {
    Strings changes;
    Findings findings;
};

Findings reload(BerthCluster& cluster, const std::string& file);
// Fails as reload() would, and changes nothing.
ReloadPreview preview_reload(BerthCluster& cluster, const std::string& file);

}  // namespace berth::operations
