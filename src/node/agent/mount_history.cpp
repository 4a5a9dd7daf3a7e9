#include "node/agent/mount_history.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "base/paths.h"
#include "os/mounts.h"

namespace berth::node {
namespace {

constexpr std::size_t kMostRememberedMounts = 256;
// Mounts come and go in these folders, with logins, containers and removable disks.
constexpr auto kPassingMounts = std::to_array<std::string_view>(
    {"/dev", "/media", "/proc", "/run", "/snap", "/sys", "/var/lib"});

bool is_lasting(const Mount& mount) {
    const auto holds = [&](std::string_view folder) { return is_inside(mount.path, folder); };
    return !mount.is_users && std::ranges::none_of(kPassingMounts, holds);
}

}  // namespace

// The kernel marks an open mount table at each change, and clears the mark when it is polled.
bool MountHistory::have_mounts_changed() {
    if (!mount_table_) {
        mount_table_ = Fd::try_open("/proc/self/mounts", O_RDONLY);
        return true;
    }
    pollfd change{.fd = mount_table_.get(), .events = POLLPRI};
    return poll(&change, 1, 0) != 0;
}

Strings MountHistory::update() {
    if (!have_mounts_changed()) return lost_;

    const std::vector<Mount> mounts = present_mounts();
    // The table could not be read, so the next call tries again.
    if (mounts.empty()) mount_table_ = {};

    std::set<std::string> lost = seen_;
    for (const Mount& mount : mounts) {
        lost.erase(mount.path);
        if (is_lasting(mount) && seen_.size() < kMostRememberedMounts) seen_.insert(mount.path);
    }
    lost_.assign(lost.begin(), lost.end());
    return lost_;
}

}  // namespace berth::node
