#include "node/supervisor/areas.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <cstdio>
#include "base/paths.h"
#include "dialects/common/runtime.h"
#include "model/emulation.h"
#include "os/account.h"
#include "os/files.h"

namespace berth::node {
namespace {

// The group that is to own a project's folder: one of the owner's groups that has the account's
// name, or that the account allows.
std::optional<gid_t> project_group(const Launch& launch) {
    for (const gid_t group : groups_of(launch.view.submission->owner)) {
        const std::string name = group_name(group);
        if (name == launch.view.spec().account || is_among("@" + name, launch.account_members))
            return group;
    }
    return std::nullopt;
}

bool is_roots_alone(const Fd& folder) {
    struct stat status{};
    return fstat(folder.get(), &status) == 0 && status.st_uid == 0 &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Makes the first part of the path that has a placeholder.
void grant_area(const Launch& launch, const Area& area) {
    const std::size_t start = area.path.rfind('/', area.path.find('{'));
    const std::string pattern(cut(area.path.substr(start + 1), '/').before);
    const std::string name = fill_in(pattern, {}, placeholders_of(launch));
    const Fd parent = Fd::try_open(area.path.substr(0, start + 1), O_RDONLY | O_DIRECTORY);
    if (name.empty() || contains(name, "/") || !is_roots_alone(parent)) return;
    if (mkdirat(parent.get(), name.c_str(), 0700) != 0) return;

    const User& owner = launch.view.submission->owner;
    const auto group = contains(pattern, "{user}") ? std::nullopt : project_group(launch);
    const bool is_handed_over = fchownat(parent.get(), name.c_str(), owner.uid,
                                         group.value_or(owner.gid), AT_SYMLINK_NOFOLLOW) == 0;
    if (is_handed_over && group)
        std::ignore = fchmodat(parent.get(), name.c_str(), S_ISGID | S_IRWXU | S_IRWXG, 0);
}

// An emulated site has linked a folder before it knew the user's project. That folder becomes the
// project's, if the project has nothing yet, and its old path still leads to it.
void adopt_folder_without_project(const Area& area, const Placeholders& places,
                                  const std::string& folder) {
    const std::string link = resolve_path(places.home, area.link);
    const std::string early = folder_without_project(area, places);
    struct stat status{};
    const bool is_still_a_folder = lstat(early.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    if (!is_still_a_folder || early == folder || real_path(link) != real_path(early)) return;

    const bool is_moved = rename(early.c_str(), folder.c_str()) == 0;
    if (!is_moved) return;
    std::ignore = symlink(folder.c_str(), early.c_str());
    unlink(link.c_str());
}

}  // namespace

void grant_areas(const Launch& launch) {
    for (const Area& area : launch.site_environment.areas) {
        if (area.is_made_on_use() && geteuid() == 0) grant_area(launch, area);
    }
}

void settle_in_areas(const Launch& launch) {
    const Placeholders places = placeholders_of(launch);
    for (const Area& area : launch.site_environment.areas) {
        const std::string folder = fill_in(area.path, {}, places);
        if (folder.empty()) continue;
        try {
            if (area.is_made_on_use()) make_folders(folder);
        } catch (const Failure&) {
            continue;
        }
        if (area.link.empty() || places.home.empty() || !is_folder(folder)) continue;

        if (launch.rules.emulate) adopt_folder_without_project(area, places, folder);
        // Whatever has the name already is the user's own.
        std::ignore = symlink(folder.c_str(), resolve_path(places.home, area.link).c_str());
    }
}

}  // namespace berth::node
