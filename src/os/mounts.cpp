#include "os/mounts.h"

#include <fcntl.h>
#include <mntent.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/paths.h"
#include "os/fd.h"

namespace berth {
namespace {

std::vector<Mount> read_mount_table(const char* file) {
    std::vector<Mount> lines;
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

Fd open_on_root_file_system(const std::string& path) {
    // openat2(2), which the oldest headers that berth is built with do not declare.
    constexpr long kOpenat2 = 437;
    constexpr std::uint64_t kResolveNoXdev = 0x01;
    constexpr std::uint64_t kResolveNoSymlinks = 0x04;
    struct OpenHow {
        std::uint64_t flags;
        std::uint64_t mode;
        std::uint64_t resolve;
    };

    if (!path.starts_with('/')) return {};
    const OpenHow how{.flags = O_PATH | O_CLOEXEC, .resolve = kResolveNoXdev | kResolveNoSymlinks};
    return Fd(static_cast<int>(syscall(kOpenat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
}

bool is_on_root_file_system(const std::string& path) {
    return static_cast<bool>(open_on_root_file_system(path));
}

std::vector<Mount> present_mounts() {
    std::vector<Mount> mounts;
    for (Mount& mount : read_mount_table("/proc/self/mounts")) {
        if (mount.type == "autofs") continue;
        mount.is_users = mount.type.starts_with("fuse") && !is_among("user_id=0", mount.options);
        mounts.push_back(std::move(mount));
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
    for (const Mount& line : read_mount_table("/etc/fstab")) {
        const bool is_wanted = !is_among("noauto", line.options) &&
                               (with_optional || !is_among("nofail", line.options));
        if (is_wanted && line.path.starts_with('/') && line.path != "/") paths.push_back(line.path);
    }
    return paths;
}

}  // namespace berth
