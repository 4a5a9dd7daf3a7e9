// The file systems that are mounted here, and those that should be. Nothing here touches one, so
// nothing here can hang.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "os/fd.h"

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

// Whether the path exists, and is reached with no link and no other file system on the way. Asking
// touches no other file system. Such a path can hang only if the whole host does, so it needs no
// helper process. Always false before Linux 5.6.
bool is_on_root_file_system(const std::string& path);
// Opens such a path with O_PATH. Empty for any other.
Fd open_on_root_file_system(const std::string& path);

}  // namespace berth
