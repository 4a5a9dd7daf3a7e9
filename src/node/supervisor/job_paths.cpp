#include "node/supervisor/job_paths.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <deque>

#include "base/format.h"
#include "base/paths.h"
#include "os/account.h"
#include "os/mounts.h"

namespace berth::node {
namespace {

// A step that takes longer is not yet a fault. The file system that holds it is then checked.
constexpr Seconds kPathStepTimeout{2};

// Follows the path a name at a time, so that each step has no link in it. Returns the step that
// fails, or nothing.
std::string first_obstacle(const std::string& path, const BeginStep& begin) {
    constexpr int kMostLinks = 40;
    const auto parts = split(path, "/");
    std::deque<std::string> names(parts.begin(), parts.end());
    std::string reached = "/";
    for (int links = 0; !names.empty() && links < kMostLinks;) {
        const std::string name = names.front();
        names.pop_front();
        if (name == "..") reached = parent_of(reached);
        if (name.empty() || name == "." || name == "..") continue;

        std::string next = resolve_path(reached, name);
        begin(next, kPathStepTimeout);
        struct stat status{};
        if (lstat(next.c_str(), &status) != 0) return next;
        if (!S_ISLNK(status.st_mode)) {
            reached = next;
            continue;
        }

        ++links;
        std::string target(PATH_MAX, '\0');
        const ssize_t length = readlink(next.c_str(), target.data(), target.size());
        target.resize(length < 0 ? 0 : static_cast<std::size_t>(length));
        if (target.starts_with('/')) reached = "/";
        const auto more = split(target, "/");
        names.insert(names.begin(), more.begin(), more.end());
    }

    // The steps so far may have been answered from a cache, but this one goes to the server.
    begin(reached, kPathStepTimeout);
    struct statvfs disk{};
    return statvfs(reached.c_str(), &disk) == 0 ? "" : reached;
}

class PathExaminer {
public:
    PathExaminer(const Launch& launch, const CheckContext& context)
        : launch_(launch), owner_(launch.view.submission->owner), context_(context) {}

    // A folder that the job makes for itself need not be there.
    std::optional<LaunchFault> examine(const std::string& folder, bool must_exist) const {
        const std::string obstacle = follow({folder});
        if (obstacle.empty()) return std::nullopt;

        if (auto fault = failing_mount(obstacle)) return fault;
        if (auto fault = missing_home(folder, obstacle, must_exist)) return fault;
        // The line may be one that every node has and none uses.
        if (auto fault = missing_mount(mounts_in_fstab(false), obstacle, false)) {
            fault->is_in_fstab = true;
            return fault;
        }
        return missing_mount(launch_.lost_mounts, obstacle, false);
    }

    // The job's process visits the site's storage areas before it starts. It does without an area
    // that fails, but would wait for one that hangs.
    std::optional<LaunchFault> examine_areas() const {
        const Placeholders places = placeholders_of(launch_);
        for (const Area& area : launch_.site_environment.areas) {
            const std::string folder = fill_in(area.path, {}, places);
            if (!folder.starts_with('/') || (!area.is_made_on_use() && area.link.empty())) continue;
            const std::string obstacle = follow({folder});
            const Mount mount = mount_holding(obstacle);
            if (obstacle.empty() || mount.is_users) continue;

            const NodeCheck check{.kind = NodeCheck::Kind::file_system, .path = mount.path};
            const std::optional<Error> error = run_check(check, context_).error;
            if (error && error->code == Code::unreachable)
                return LaunchFault{.check = check, .problem = error->message};
        }
        return std::nullopt;
    }

    // The first step on the way to these folders that fails or is slow. Empty if there is none.
    std::string follow(const Strings& folders) const {
        const HelperResult result = run_in_helper([&](const BeginStep& begin) {
            begin(kNameServiceStep, kNameServiceTimeout);
            become(owner_);
            std::string obstacle;
            for (const auto& folder : folders) {
                if (obstacle.empty()) obstacle = first_obstacle(folder, begin);
            }
            return obstacle;
        });
        // By then the helper is the owner's, who can stop or kill it, so that proves nothing.
        const bool has_stopped_on_path = result.error && result.last_step.starts_with('/');
        return has_stopped_on_path ? result.last_step : result.get();
    }

private:
    std::optional<LaunchFault> fault_of(const NodeCheck& check, bool is_certain) const {
        if (!is_certain && launch_.view.job.lack == Lack::everywhere) return std::nullopt;
        const std::optional<Error> error = run_check(check, context_).error;
        if (!error) return std::nullopt;
        return LaunchFault{.check = check, .problem = error->message, .is_certain = is_certain};
    }

    std::optional<LaunchFault> failing_mount(const std::string& obstacle) const {
        const Mount mount = mount_holding(obstacle);
        if (mount.is_users || mount.path == "/") return std::nullopt;
        return fault_of({.kind = NodeCheck::Kind::file_system, .path = mount.path}, true);
    }

    // The mount point may itself be missing, or be below the folder that is.
    std::optional<LaunchFault> missing_mount(const Strings& points, const std::string& obstacle,
                                             bool is_certain) const {
        for (const auto& point : points) {
            if (!is_inside(obstacle, point) && !is_inside(point, obstacle)) continue;
            if (auto fault = fault_of({.kind = NodeCheck::Kind::mount, .path = point}, is_certain))
                return fault;
        }
        return std::nullopt;
    }

    std::optional<LaunchFault> missing_home(const std::string& folder, const std::string& obstacle,
                                            bool must_exist) const {
        const std::string home = home_of(owner_);
        const std::string obstacle_to_home = home.starts_with('/') ? follow({home}) : "";
        const bool needs_home =
            must_exist || is_inside(folder, home) || obstacle == obstacle_to_home;
        if (obstacle_to_home.empty() || !needs_home) return std::nullopt;
        if (mount_holding(obstacle_to_home).is_users) return std::nullopt;

        // A home that is a mount of its own may be unmounted whenever its user logs out.
        Strings points = mounts_in_fstab(true);
        points.insert(points.end(), launch_.lost_mounts.begin(), launch_.lost_mounts.end());
        std::erase(points, home);
        std::erase_if(points, [&](const std::string& point) {
            return !is_inside(home, point) && !is_inside(obstacle_to_home, point);
        });
        if (auto fault = missing_mount(points, obstacle_to_home, true)) return fault;
        return fault_of({.kind = NodeCheck::Kind::home, .user = owner_}, false);
    }

    const Launch& launch_;
    const User& owner_;
    const CheckContext& context_;
};

}  // namespace

std::optional<LaunchFault> find_path_fault(const Launch& launch, const Runtime& runtime,
                                           const CheckContext& context) {
    const JobSpec& spec = launch.view.spec();
    Strings folders{runtime.folder};
    if (launch.part == 0 && !spec.session) {
        for (const auto& file : {runtime.output.path, runtime.error.path, runtime.input}) {
            if (file.starts_with('/') && file != "/dev/null" && !is_among(parent_of(file), folders))
                folders.push_back(parent_of(file));
        }
    }

    const PathExaminer examiner(launch, context);
    if (auto fault = examiner.examine_areas()) return fault;
    // For another user's job, the helper also shows that the name service answers.
    const bool is_own_job = launch.view.submission->owner.uid == geteuid();
    if (is_own_job && std::ranges::all_of(folders, is_on_root_file_system)) return std::nullopt;
    // Nearly every other launch needs only this one helper for all its folders.
    if (examiner.follow(folders).empty()) return std::nullopt;

    for (const auto& folder : folders) {
        const bool must_exist = folder == runtime.folder && !spec.program.make_folder;
        if (auto fault = examiner.examine(folder, must_exist)) return fault;
    }
    return std::nullopt;
}

}  // namespace berth::node
