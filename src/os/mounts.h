// The file systems that are mounted here, and those that should be. Nothing here touches one, so
// nothing here can hang.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace berth {

struct Mount {
    std::string path;
    std::string type;  // as in /proc/mounts, such as "nfs4" or "fuse.sshfs"
    Strings options;
    bool is_users = false;  // a FUSE file system that someone other than root has mounted
};

// In the order of mounting. An automounter's trigger is left out, since it holds no files.
std::vector<Mount> present_mounts();
// The mount that holds `path`, which must have no links in it.
Mount mount_holding(const std::string& path);
// The mount points that /etc/fstab asks for at boot, with or without those marked `nofail`.
Strings mounts_in_fstab(bool with_optional);

}  // namespace berth
