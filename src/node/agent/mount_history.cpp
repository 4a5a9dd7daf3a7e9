#include "node/agent/mount_history.h"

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

Strings MountHistory::update() {
    std::set<std::string> lost = seen_;
    for (const Mount& mount : present_mounts()) {
        lost.erase(mount.path);
        if (is_lasting(mount) && seen_.size() < kMostRememberedMounts) seen_.insert(mount.path);
    }
    return {lost.begin(), lost.end()};
}

}  // namespace berth::node
