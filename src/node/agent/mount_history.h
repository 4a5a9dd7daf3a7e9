// Remembers where root has had file systems mounted since the agent started.
#pragma once

#include <set>
#include <string>

#include "base/text.h"
#include "os/fd.h"

namespace berth::node {

class MountHistory {
public:
    // Notes the present mounts, and returns the earlier mount points that are no longer in use.
    Strings update();

private:
    bool have_mounts_changed();

    std::set<std::string> seen_;
    Strings lost_;
    Fd mount_table_;
};

}  // namespace berth::node
