#include "os/mounts.h"

#include <mntent.h>

#include <array>
#include <cstdio>
#include <memory>

#include "base/paths.h"

namespace berth {
namespace {

struct MountLine {
    std::string path;
    std::string type;
    Strings options;
};

std::vector<MountLine> read_mount_table(const char* file) {
    std::vector<MountLine> lines;
    const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent(file, "re"), endmntent);
    mntent entry{};
    std::array<char, 8192> buffer{};
    while (table && getmntent_r(table.get(), &entry, buffer.data(),
                                static_cast<int>(buffer.size())) != nullptr) {
        const std::string path(trim_end(entry.mnt_dir, "/"));
        lines.push_back({.path = path.empty() ? "/" : path,
                         .type = entry.mnt_type,
                         .options = items(entry.mnt_opts)});
    }
    return lines;
}

}  // namespace

std::vector<Mount> present_mounts() {
    std::vector<Mount> mounts;
    for (const MountLine& line : read_mount_table("/proc/self/mounts")) {
        if (line.type == "autofs") continue;
        const bool is_users = line.type.starts_with("fuse") && !is_among("user_id=0", line.options);
        mounts.push_back({.path = line.path, .is_users = is_users});
    }
    return mounts;
}

Mount mount_holding(const std::string& path) {
    Mount holder{.path = "/"};
    for (const Mount& mount : present_mounts()) {
        if (mount.path.size() >= holder.path.size() && is_inside(path, mount.path)) holder = mount;
    }
    return holder;
}

Strings mounts_in_fstab(bool with_optional) {
    Strings paths;
    for (const MountLine& line : read_mount_table("/etc/fstab")) {
        const bool is_wanted = !is_among("noauto", line.options) &&
                               (with_optional || !is_among("nofail", line.options));
        if (is_wanted && line.path.starts_with('/') && line.path != "/") paths.push_back(line.path);
    }
    return paths;
}

}  // namespace berth
